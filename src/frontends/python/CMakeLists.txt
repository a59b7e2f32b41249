# Only pip builds this: see pyproject.toml.
if(NOT SKBUILD)
  return()
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(engine STABLE_ABI NB_SUPPRESS_WARNINGS ${sources})
# The module holds the whole engine, and shows none of it: Python may have loaded another LLVM or OpenBLAS.
target_link_libraries(engine PRIVATE stanpede_cli)
target_link_options(engine PRIVATE LINKER:--exclude-libs,ALL)
install_with_libraries(engine python _stanpede lib _stanpede)
