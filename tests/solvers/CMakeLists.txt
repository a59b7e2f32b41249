stanpede_test(solvers stanpede_harness GTest::gmock)
