reel_layer(core SOURCES
  src/context.cpp
  src/device.cpp
  src/dtype.cpp
  src/fault.cpp
  src/host_backends.cpp
  src/layout.cpp
  src/pool.cpp
  src/random.cpp
  src/shape.cpp
  src/tensor.cpp
  src/units.cpp
  src/views.cpp)
target_link_libraries(reel_core PRIVATE OpenMP::OpenMP_CXX)

target_compile_definitions(reel_core_internal INTERFACE REEL_HAS_CUDA=$<BOOL:${REEL_HAS_CUDA}>)
if(REEL_HAS_CUDA)
  # The static runtime loads the driver when it is first used, so programs start without one.
  target_sources(reel_core PRIVATE src/cuda_backend.cpp)
  target_link_libraries(reel_core_internal INTERFACE CUDA::cudart_static)
else()
  target_sources(reel_core PRIVATE src/no_cuda.cpp)
endif()
