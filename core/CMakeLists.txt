reel_sources_in(sources src)
if(REEL_HAS_CUDA)
  list(FILTER sources EXCLUDE REGEX /no_cuda.cpp$)
else()
  list(FILTER sources EXCLUDE REGEX /src/cuda/[^/]*$)
endif()
reel_layer(core SOURCES ${sources})
target_link_libraries(reel_core PRIVATE OpenMP::OpenMP_CXX)

configure_file(config.h.in include/reel/core/config.h)
target_include_directories(reel_core PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/include>)

if(REEL_HAS_CUDA)
  # The static runtime loads the driver when it is first used, so programs start without one.
  target_compile_definitions(reel_core PRIVATE
    $<$<COMPILE_LANGUAGE:CUDA>:REEL_CUBLAS_LIBRARY="libcublas.so.${CUDAToolkit_VERSION_MAJOR}">)
  target_link_libraries(reel_core PRIVATE CUDA::cudart_static reel::cublas_path ${CMAKE_DL_LIBS})
  target_link_libraries(reel_core_internal INTERFACE CUDA::cudart_static)
endif()
