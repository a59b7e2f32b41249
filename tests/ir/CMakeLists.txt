stanpede_test(ir stanpede_runtime)
