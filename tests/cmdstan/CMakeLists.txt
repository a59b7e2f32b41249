stanpede_test(cmdstan stanpede_cmdstan GTest::gmock)
add_dependencies(cmdstan_test stanpede)
target_compile_definitions(cmdstan_test PRIVATE STANPEDE_PROGRAM="$<TARGET_FILE:stanpede>")
