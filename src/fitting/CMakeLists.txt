stanpede_component(fitting stanpede_model)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS STANPEDE_VERSION="${PROJECT_VERSION}")

find_package(simdjson REQUIRED)
target_link_libraries(stanpede_fitting PRIVATE simdjson::simdjson)
