find_package(Python3 QUIET COMPONENTS Interpreter)
if(Python3_FOUND)
  add_test(NAME limits COMMAND Python3::Interpreter ${CMAKE_CURRENT_LIST_DIR}/limits_test.py)
  set_tests_properties(limits PROPERTIES
    ENVIRONMENT "STANPEDE=$<TARGET_FILE:stanpede>;STANPEDE_CACHE=${PROJECT_BINARY_DIR}/test-cache")
endif()
