stanpede_test(inference stanpede_inference)

if(Python3_FOUND AND NOT CMAKE_CROSSCOMPILING)
  add_test(NAME calibration COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/benchmarks/sampling/calibrate.py
           --stanpede $<TARGET_FILE:stanpede> --fits 45)
  set_tests_properties(calibration PROPERTIES ENVIRONMENT "${test_environment}")
endif()
