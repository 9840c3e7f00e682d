# Sets REEL_HAS_CUDA, and enables the language if it is true.

set(REEL_HAS_CUDA OFF)
if(REEL_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
      # Native code for Hopper; the driver compiles the sm_75 PTX for every other GPU.
      set(CMAKE_CUDA_ARCHITECTURES 75-virtual 90-real)
    endif()
    enable_language(CUDA)
    find_package(CUDAToolkit 12.1 REQUIRED)  # the first with large kernel parameters
    if(CMAKE_VERSION VERSION_LESS 3.25.2)  # Debian 12's CMake does not know nvcc's flag for C++20
      set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
      set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
    endif()
    set(CMAKE_CUDA_STANDARD 20)
    set(CMAKE_CUDA_STANDARD_REQUIRED ON)
    # Kernels use constexpr parts of the standard library, such as std::min and std::array.
    add_compile_options(
      "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;-Xptxas=--warn-on-spills>")
    set(REEL_HAS_CUDA ON)
  endif()
endif()
message(STATUS "reel: CUDA back end ${REEL_HAS_CUDA}")
