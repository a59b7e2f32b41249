file(GLOB_RECURSE texts CONFIGURE_DEPENDS *.stan)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} "-DTEXTS=${texts}" -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=${embedded}
          -P ${PROJECT_SOURCE_DIR}/cmake/embed_library.cmake
  DEPENDS ${texts} ${PROJECT_SOURCE_DIR}/cmake/embed_library.cmake
  VERBATIM)

stanpede_component(library stanpede_syntax)
target_sources(stanpede_library PRIVATE ${embedded})
