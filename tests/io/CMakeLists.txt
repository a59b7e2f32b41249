stanpede_test(io stanpede_io GTest::gmock)
