find_package(simdjson REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)
stanpede_component(io stanpede_platform)
target_link_libraries(stanpede_io PRIVATE simdjson::simdjson ${ZSTD_LIBRARY})

# RapidJSON and FlatBuffers are used as headers alone, so nothing of them is linked.
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/writer.h REQUIRED)
find_program(FLATC flatc REQUIRED)
find_path(FLATBUFFERS_INCLUDE_DIR flatbuffers/flatbuffers.h REQUIRED)
add_custom_command(
  OUTPUT arrow_generated.h
  COMMAND ${FLATC} --cpp --scoped-enums ${CMAKE_CURRENT_SOURCE_DIR}/arrow.fbs
  DEPENDS arrow.fbs
  VERBATIM)
target_sources(stanpede_io PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/arrow_generated.h)
target_include_directories(stanpede_io SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR} ${FLATBUFFERS_INCLUDE_DIR}
                                                      ${RAPIDJSON_INCLUDE_DIR})
