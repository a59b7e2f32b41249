find_package(CLI11 REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(stanpede ${sources})
target_compile_definitions(stanpede PRIVATE STANPEDE_VERSION="${PROJECT_VERSION}")
target_link_libraries(stanpede PRIVATE stanpede_model CLI11::CLI11)

# Optimising CLI11 would triple this file's build time, and save none at run time.
set_source_files_properties(arguments.cpp PROPERTIES COMPILE_OPTIONS -O0)
