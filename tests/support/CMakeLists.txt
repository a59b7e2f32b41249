add_library(stanpede_harness STATIC EXCLUDE_FROM_ALL harness.cpp variant_subject.cpp)
target_include_directories(stanpede_harness PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(stanpede_harness PRIVATE -O0)
target_link_libraries(stanpede_harness PUBLIC stanpede_model)
