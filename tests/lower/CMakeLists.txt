stanpede_test(lower stanpede_harness)
