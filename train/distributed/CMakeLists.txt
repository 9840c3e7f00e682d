reel_sources_in(sources src)
if(REEL_HAS_MPI)
  list(FILTER sources EXCLUDE REGEX /no_mpi.cpp$)
else()
  list(FILTER sources EXCLUDE REGEX /connect.cpp$)
endif()
reel_layer(distributed USES autograd loader SOURCES ${sources})
target_link_libraries(reel_distributed PRIVATE OpenMP::OpenMP_CXX)
if(REEL_HAS_MPI)
  target_link_libraries(reel_distributed PRIVATE MPI::MPI_CXX)
endif()

# Under a sanitizer, clang cannot vectorise the sum of gradients, and would warn of it.
target_compile_options(reel_distributed PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
