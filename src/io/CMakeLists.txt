find_package(simdjson REQUIRED)
stanpede_component(io stanpede_support)
target_link_libraries(stanpede_io PRIVATE simdjson::simdjson)
