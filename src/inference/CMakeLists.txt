find_package(Eigen3 REQUIRED NO_MODULE)
stanpede_component(inference stanpede_support)
target_link_libraries(stanpede_inference PRIVATE Eigen3::Eigen)
