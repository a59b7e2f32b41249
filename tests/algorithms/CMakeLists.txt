stanpede_test(algorithms stanpede_fitting GTest::gmock)
