stanpede_test(targets stanpede_model stanpede_harness GTest::gmock)
