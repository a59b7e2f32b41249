find_package(Eigen3 REQUIRED NO_MODULE)
stanpede_component(inference stanpede_platform)
set_target_properties(stanpede_inference PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)  # they are made without OpenMP
target_link_libraries(stanpede_inference PRIVATE Eigen3::Eigen)

# Lets a marked sum run in SIMD lanes. It brings in no OpenMP library.
target_compile_options(stanpede_inference PRIVATE -fopenmp-simd)

# See Note [The same bits on host and device].
set_source_files_properties(hmc/hamiltonian.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
