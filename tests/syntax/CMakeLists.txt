stanpede_test(syntax stanpede_syntax GTest::gmock)
