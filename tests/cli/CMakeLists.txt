stanpede_test(cli stanpede_io GTest::gmock)
add_dependencies(cli_test stanpede)
target_compile_definitions(cli_test PRIVATE STANPEDE_PROGRAM="$<TARGET_FILE:stanpede>")
stanpede_script_test(verdicts)
