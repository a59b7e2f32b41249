# Every vendor's function that the program binds, doing nothing unless vendors.c says otherwise.
set(stubs "")
foreach(file cuda/algebra.cpp cuda/api.cpp cuda/nvrtc.cpp opencl/api.hpp)
  set(path ${PROJECT_SOURCE_DIR}/src/targets/gpu/${file})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(REGEX MATCHALL "(\"cu|\"cublas|\"cusolver|\"nvrtc|F\\(cl)[A-Z][A-Za-z0-9_]+" names "${text}")
  list(TRANSFORM names REPLACE "^(\"|F\\()" "")
  foreach(name ${names})
    string(APPEND stubs "__attribute__((weak)) long ${name}(void) { return 0; }\n")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT stubs.c CONTENT "${stubs}")

add_library(stand_in_vendors SHARED EXCLUDE_FROM_ALL vendors.c ${CMAKE_CURRENT_BINARY_DIR}/stubs.c)
set_target_properties(stand_in_vendors PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1)
target_compile_options(stand_in_vendors PRIVATE -Wno-unused-parameter)
add_library(stand_in_root MODULE EXCLUDE_FROM_ALL root.c)

stanpede_test(doctor stanpede_targets GTest::gmock)
add_dependencies(doctor_test stanpede stand_in_root stand_in_vendors)
target_compile_definitions(doctor_test PRIVATE STANPEDE_PROGRAM="$<TARGET_FILE:stanpede>"
  STAND_IN_VENDORS="$<TARGET_FILE:stand_in_vendors>" STAND_IN_ROOT="$<TARGET_FILE:stand_in_root>")
