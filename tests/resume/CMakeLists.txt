find_package(Python3 QUIET COMPONENTS Interpreter)
if(Python3_FOUND)
  add_test(NAME kill_and_resume COMMAND Python3::Interpreter ${CMAKE_CURRENT_LIST_DIR}/kill_and_resume.py
           --stanpede $<TARGET_FILE:stanpede> --runs 5)
  add_test(NAME resume COMMAND Python3::Interpreter ${CMAKE_CURRENT_LIST_DIR}/resume_test.py $<TARGET_FILE:stanpede>)
  set_tests_properties(kill_and_resume resume PROPERTIES
    ENVIRONMENT "STANPEDE_CACHE=${PROJECT_BINARY_DIR}/test-cache;PYTHONDONTWRITEBYTECODE=1")
endif()
