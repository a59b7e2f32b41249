stanpede_component(targets stanpede_passes stanpede_runtime)

if(WIN32)
  return()  # see cpu/runtime/llvm_win32.cpp
endif()

# LLVM is linked statically, so that users need no compiler. llvm-config names the archives; LLVM's CMake package
# would also pull in Z3, libxml2 and libcurl.
find_program(LLVM_CONFIG NAMES llvm-config-19 llvm-config HINTS /usr/lib/llvm-19/bin REQUIRED)
function(ask_llvm_config answer)
  execute_process(COMMAND ${LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE output OUTPUT_STRIP_TRAILING_WHITESPACE
                  COMMAND_ERROR_IS_FATAL ANY)
  # A cross build has the same package of Debian's, for the other processor, in a folder of its own.
  string(REGEX REPLACE "(^| )/" "\\1${LLVM_PREFIX}/" output ${output})
  separate_arguments(output NATIVE_COMMAND ${output})
  set(${answer} ${output} PARENT_SCOPE)
endfunction()

ask_llvm_config(llvm_version --version)
if(llvm_version VERSION_LESS 19)
  message(FATAL_ERROR "stanpede needs LLVM 19, but ${LLVM_CONFIG} is ${llvm_version}. "
                      "Install llvm-19-dev, or set -DLLVM_CONFIG=PATH.")
endif()
ask_llvm_config(llvm_headers --includedir)
set(generator nativecodegen)
if(CMAKE_CROSSCOMPILING)
  set(generator ${CMAKE_SYSTEM_PROCESSOR}codegen)
endif()
ask_llvm_config(llvm_archives --link-static --libfiles orcjit passes irreader ${generator})
find_library(ZLIB_LIBRARY z REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)

target_include_directories(stanpede_targets SYSTEM PRIVATE ${llvm_headers})
target_link_libraries(stanpede_targets PRIVATE ${llvm_archives} ${ZLIB_LIBRARY} ${ZSTD_LIBRARY})
