# What is installed, for the wheel and the archive.

# A portable build has its own libstdc++, so it must not pass locales or exceptions to a shared fmt.
if(STANPEDE_TOOLCHAIN)
  add_library(static_fmt STATIC ${CMAKE_CURRENT_LIST_DIR}/static_fmt.cc)
  set(FMT_LIBRARY static_fmt)
else()
  set(FMT_LIBRARY fmt::fmt)
endif()

# The wheel and the archive both hold one folder of libraries. A portable build brings those that it needs, in
# that folder's lib, and the licences of all that it holds.
if(SKBUILD)
  set(LIBRARY_FOLDER _stanpede)
  set(documents _stanpede)
elseif(WIN32)
  set(LIBRARY_FOLDER bin)
  set(documents doc)
else()
  set(LIBRARY_FOLDER lib/stanpede)
  set(documents share/doc/stanpede)
endif()
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${documents})
if(WIN32)
  file(COPY ${STANPEDE_TOOLCHAIN}/shipped/lib/ DESTINATION ${PROJECT_BINARY_DIR})
  install(DIRECTORY ${STANPEDE_TOOLCHAIN}/shipped/lib/ DESTINATION ${LIBRARY_FOLDER})
elseif(STANPEDE_TOOLCHAIN)
  install(DIRECTORY ${STANPEDE_TOOLCHAIN}/shipped/lib/ DESTINATION ${LIBRARY_FOLDER}/lib)
endif()
if(STANPEDE_TOOLCHAIN)
  install(DIRECTORY ${STANPEDE_TOOLCHAIN}/shipped/licenses DESTINATION ${documents})
endif()

# stanpede_library(TARGET EXPORTS): one of those libraries, which shows only the symbols that the version script
# EXPORTS names. In the build they lie beside the program.
add_custom_target(libraries)
function(stanpede_library target exports)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/${exports})
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} LINK_DEPENDS ${exports}
                                             INSTALL_RPATH "$ORIGIN;$ORIGIN/lib")
  if(WIN32)
    set(list ${CMAKE_CURRENT_BINARY_DIR}/exports.def)
    add_custom_command(TARGET ${target} PRE_LINK VERBATIM
                       COMMAND ${CMAKE_COMMAND} -DSCRIPT=${exports} "-DOBJECTS=$<TARGET_OBJECTS:${target}>" -DOUTPUT=${list}
                               -P ${PROJECT_SOURCE_DIR}/cmake/list_exports.cmake)
    target_link_options(${target} PRIVATE ${list})
    set_target_properties(${target} PROPERTIES PREFIX "" IMPORT_PREFIX "" IMPORT_SUFFIX .lib
                                               ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  else()
    target_link_options(${target} PRIVATE LINKER:--version-script=${exports})
  endif()
  use_standard_headers(${target})
  add_dependencies(libraries ${target})
  install(TARGETS ${target} DESTINATION ${LIBRARY_FOLDER})
endfunction()

# The linker would otherwise leave them for the loader to miss. A sanitizer's are in the program that loads the library.
function(refuse_undefined_symbols target)
  if(NOT STANPEDE_SANITIZE)
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
endfunction()
