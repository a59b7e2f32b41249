stanpede_test(model stanpede_harness stanpede_fitting GTest::gmock)
# Like Debian's Python, this puts the functions that compiled models call at low addresses: see llvm_writer.cpp.
target_link_options(model_test PRIVATE $<$<PLATFORM_ID:Linux>:-no-pie>)
