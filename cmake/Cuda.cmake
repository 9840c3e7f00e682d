# Sets REEL_HAS_CUDA, and enables the language if it is true.

set(REEL_HAS_CUDA OFF CACHE INTERNAL "")  # a project that includes reel reads it too
if(REEL_CUDA)
  if(NOT CMAKE_CUDA_COMPILER)
    unset(CMAKE_CUDA_COMPILER CACHE)  # look again: the toolkit may have been installed since
  endif()
  include(CheckLanguage)
  check_language(CUDA)
  set(nvcc_version 0)
  if(CMAKE_CUDA_COMPILER)
    execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE nvcc_banner)
    string(REGEX REPLACE ".*release ([0-9.]+).*" "\\1" nvcc_version "${nvcc_banner}")
  endif()

  if(NOT nvcc_version VERSION_GREATER_EQUAL 12.1)  # the first with large kernel parameters
    message(NOTICE "reel: no nvcc 12.1 or newer was found, so CUDA and its tests are left out")
  else()
    reel_enable_cuda()
    set(CMAKE_CUDA_STANDARD 20)
    set(CMAKE_CUDA_STANDARD_REQUIRED ON)
    # Kernels use constexpr parts of the standard library, such as std::min and std::array.
    add_compile_options(
      "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;-Xptxas=--warn-on-spills>")
    set(REEL_HAS_CUDA ON CACHE INTERNAL "")
  endif()
endif()
message(STATUS "reel: CUDA back end ${REEL_HAS_CUDA}")
