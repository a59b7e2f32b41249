stanpede_test(model stanpede_harness)
