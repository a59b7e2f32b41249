stanpede_test(ir stanpede_ir)
