stanpede_test(targets stanpede_model)
