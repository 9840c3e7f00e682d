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
    find_package(CUDAToolkit REQUIRED)
    set(CMAKE_CUDA_STANDARD 20)
    set(CMAKE_CUDA_STANDARD_REQUIRED ON)
    set(REEL_HAS_CUDA ON)
  endif()
endif()
message(STATUS "reel: CUDA back end ${REEL_HAS_CUDA}")
