stanpede_test(division stanpede_harness GTest::gmock)
target_sources(division_test PRIVATE ../random/generator.cpp ../random/grammar.cpp)
