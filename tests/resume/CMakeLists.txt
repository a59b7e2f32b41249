stanpede_script_test(resume)
stanpede_script_test(kill --runs 5)
