find_package(simdjson REQUIRED)
stanpede_test(cases stanpede_harness simdjson::simdjson)
