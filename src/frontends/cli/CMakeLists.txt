find_package(CLI11 REQUIRED)
stanpede_component(cli stanpede_fitting $<TARGET_NAME_IF_EXISTS:stanpede_report> $<TARGET_NAME_IF_EXISTS:stanpede_cmdstan>)
target_link_libraries(stanpede_cli PRIVATE CLI11::CLI11)

get_target_property(sources stanpede_cli SOURCES)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
set_target_properties(stanpede_cli PROPERTIES SOURCES "${sources}")
if(NOT WIN32)  # there the program is the C library's launcher
  add_executable(stanpede main.cpp)
  target_link_libraries(stanpede PRIVATE stanpede_cli)
endif()

# Optimising CLI11 would triple this file's build time, and save none at run time.
set_source_files_properties(arguments.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
