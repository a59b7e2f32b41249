stanpede_component(runtime stanpede_ir stanpede_platform)

# OpenBLAS is linked statically, so that the program starts on a bare machine. It must be the threaded build, though
# we use one thread of it: only that build may be called by several chains at once.
find_library(OPENBLAS_LIBRARY NAMES libopenblas.a PATH_SUFFIXES openblas-pthread REQUIRED)
find_path(OPENBLAS_INCLUDE_DIR f77blas.h PATH_SUFFIXES openblas-pthread openblas REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
target_include_directories(stanpede_runtime SYSTEM PRIVATE ${OPENBLAS_INCLUDE_DIR})
target_compile_definitions(stanpede_runtime PRIVATE EIGEN_NO_DEBUG)
target_link_libraries(stanpede_runtime PRIVATE ${OPENBLAS_LIBRARY} Eigen3::Eigen Threads::Threads)
# For blas_setup.cpp or its counterpart, which nothing else names.
if(WIN32)
  target_link_options(stanpede_runtime INTERFACE LINKER:--delayload=stanpede-openblas.dll)
else()
  target_link_options(stanpede_runtime INTERFACE
                      LINKER:--wrap=blas_memory_alloc,--wrap=blas_memory_free,--undefined=__wrap_blas_memory_alloc)
endif()

# Complex decompositions are rare, and Eigen's are slow to compile.
set_source_files_properties(routines/complex_spectra.cpp PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
