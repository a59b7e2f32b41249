# What is installed, for the wheel and the archive.

# A portable build has its own libstdc++, so it must not pass locales or exceptions to a shared fmt.
if(STANPEDE_TOOLCHAIN)
  add_library(static_fmt STATIC ${CMAKE_CURRENT_LIST_DIR}/static_fmt.cc)
  set(FMT_LIBRARY static_fmt)
else()
  set(FMT_LIBRARY fmt::fmt)
endif()

if(POLICY CMP0177)
  cmake_policy(SET CMP0177 NEW)  # "bin/../lib" is installed as "lib"
endif()

# Installs a target in FOLDER. A portable build brings its shared libraries, in LIBRARIES (which is relative to
# FOLDER), and the licences of all that it holds, under DOCUMENTS.
function(install_with_libraries target component folder libraries documents)
  install(TARGETS ${target} DESTINATION ${folder} COMPONENT ${component})
  install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${documents} COMPONENT ${component})
  if(STANPEDE_TOOLCHAIN)
    set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN/${libraries})
    install(DIRECTORY ${STANPEDE_TOOLCHAIN}/shipped/lib/ DESTINATION ${folder}/${libraries} COMPONENT ${component})
    install(DIRECTORY ${STANPEDE_TOOLCHAIN}/shipped/licenses DESTINATION ${documents} COMPONENT ${component})
  endif()
endfunction()
