reel_layer(core SOURCES
  src/capture.cpp
  src/cgroups.cpp
  src/context.cpp
  src/cores.cpp
  src/device.cpp
  src/dtype.cpp
  src/fault.cpp
  src/host_backends.cpp
  src/host_memory.cpp
  src/launch_log.cpp
  src/layout.cpp
  src/pool.cpp
  src/print.cpp
  src/random.cpp
  src/reservation.cpp
  src/shape.cpp
  src/step_graph.cpp
  src/tensor.cpp
  src/units.cpp
  src/views.cpp)
target_link_libraries(reel_core PRIVATE OpenMP::OpenMP_CXX)

configure_file(config.h.in include/reel/core/config.h)
target_include_directories(reel_core PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/include>)

if(REEL_HAS_CUDA)
  # The static runtime loads the driver when it is first used, so programs start without one.
  target_sources(reel_core PRIVATE
    src/cuda_backend.cpp src/cuda_copy_stream.cpp src/cuda_graph.cpp src/cuda_probe.cu)
  target_compile_definitions(reel_core PRIVATE
    $<$<COMPILE_LANGUAGE:CUDA>:REEL_CUBLAS_LIBRARY="libcublas.so.${CUDAToolkit_VERSION_MAJOR}">)
  target_link_libraries(reel_core PRIVATE CUDA::cudart_static reel::cublas_path ${CMAKE_DL_LIBS})
  target_link_libraries(reel_core_internal INTERFACE CUDA::cudart_static)
else()
  target_sources(reel_core PRIVATE src/no_cuda.cpp)
endif()
