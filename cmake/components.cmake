# stanpede_component(NAME USES...): the static library stanpede_NAME, from every source under this folder.
function(stanpede_component name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(stanpede_${name} STATIC ${sources})
  target_include_directories(stanpede_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(stanpede_${name} PUBLIC ${ARGN})
endfunction()

set(test_environment STANPEDE_CACHE=${PROJECT_BINARY_DIR}/test-cache PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/output
                     ${sanitized_environment})

# stanpede_test(NAME USES...): the test program NAME_test, from every source under this folder.
# It runs in this folder, so it opens its samples by relative paths.
function(stanpede_test name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_test EXCLUDE_FROM_ALL ${sources})
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_options(${name}_test PRIVATE -O0)
  target_link_libraries(${name}_test PRIVATE GTest::gtest_main ${ARGN})
  add_dependencies(tests ${name}_test)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1 WORKING_DIRECTORY ${CMAKE_CURRENT_LIST_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${test_environment}")
endfunction()

# stanpede_script_test(NAME ARGUMENTS...): NAME_test.py, which runs the program that its first argument names.
find_package(Python3 QUIET COMPONENTS Interpreter)
function(stanpede_script_test name)
  if(NOT Python3_FOUND)
    return()
  endif()
  add_test(NAME ${name}
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_LIST_DIR}/${name}_test.py $<TARGET_FILE:stanpede> ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${test_environment}" TIMEOUT 900)
endfunction()
