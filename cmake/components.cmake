# stanpede_sources(VARIABLE): every source under this folder that serves the system. On Windows NAME_win32.cpp takes
# the place of NAME.cpp, and the folder windows/ that of posix/ and linux/.
function(stanpede_sources variable)
  file(GLOB_RECURSE sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.cpp)
  if(WIN32)
    list(TRANSFORM sources REPLACE "_win32\\.cpp$" .cpp OUTPUT_VARIABLE replaced)
    foreach(source other IN ZIP_LISTS sources replaced)
      if(NOT source STREQUAL other)
        list(APPEND unused ${other})
      endif()
    endforeach()
    list(REMOVE_ITEM sources "" ${unused})
    list(FILTER sources EXCLUDE REGEX "^(posix|linux)/")
  else()
    list(FILTER sources EXCLUDE REGEX "^windows/|_win32\\.cpp$")
  endif()
  list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# stanpede_component(NAME USES...): the static library stanpede_NAME, from every source under this folder.
function(stanpede_component name)
  stanpede_sources(sources)
  add_library(stanpede_${name} STATIC ${sources})
  target_include_directories(stanpede_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(stanpede_${name} PUBLIC ${ARGN})
  use_standard_headers(stanpede_${name})
endfunction()

# A cross build spends half of its time on the standard headers, unless they are precompiled. The native build shows
# whether each file includes those that it needs.
function(use_standard_headers target)
  if(NOT CMAKE_CROSSCOMPILING)
    return()
  endif()
  if(NOT TARGET standard_headers)
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/standard_headers.cpp CONTENT "")
    add_library(standard_headers OBJECT ${PROJECT_BINARY_DIR}/standard_headers.cpp)
    target_compile_options(standard_headers PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
    target_precompile_headers(standard_headers PRIVATE <algorithm> <array> <atomic> <chrono> <cmath> <deque> <functional>
      <map> <memory> <mutex> <numeric> <optional> <ranges> <set> <span> <sstream> <string> <unordered_map>
      <unordered_set> <variant> <vector> <fmt/format.h>)
  endif()
  target_precompile_headers(${target} REUSE_FROM standard_headers)
endfunction()

set(test_environment STANPEDE_CACHE=${PROJECT_BINARY_DIR}/test-cache PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/output
                     ${sanitized_environment})

# stanpede_test(NAME USES...): the test program NAME_test, from every source under this folder.
# It runs in this folder, so it opens its samples by relative paths.
function(stanpede_test name)
  stanpede_sources(sources)
  add_executable(${name}_test EXCLUDE_FROM_ALL ${sources})
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_options(${name}_test PRIVATE -O0)
  target_link_libraries(${name}_test PRIVATE GTest::gtest_main ${ARGN})
  add_dependencies(tests ${name}_test)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1 WORKING_DIRECTORY ${CMAKE_CURRENT_LIST_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${test_environment}")
  # Under Wine, a program whose stack overflows ends with status 0.
  if(WIN32)
    set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION " PASSED " FAIL_REGULAR_EXPRESSION " FAILED ")
  endif()
endfunction()

# stanpede_script_test(NAME ARGUMENTS...): NAME_test.py, which runs the program that its first argument names.
find_package(Python3 QUIET COMPONENTS Interpreter)
function(stanpede_script_test name)
  if(NOT Python3_FOUND OR CMAKE_CROSSCOMPILING)
    return()
  endif()
  add_test(NAME ${name}
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_LIST_DIR}/${name}_test.py $<TARGET_FILE:stanpede> ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${test_environment}" TIMEOUT 900)
endfunction()
