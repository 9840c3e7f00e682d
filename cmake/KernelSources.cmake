# Installed with reel, for programs that bring kernels of their own.

set(reel_cmake_folder ${CMAKE_CURRENT_LIST_DIR} CACHE INTERNAL "")

# A macro, because a language must be enabled in the caller's own scope.
macro(reel_enable_cuda)
  if(NOT CMAKE_CUDA_COMPILER)
    include(${reel_cmake_folder}/CudaToolkit.cmake)
    set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
  endif()
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    # The oldest PTX with tf32 and bf16, which a driver compiles for any newer GPU. A GPU that is
    # here gets native code too.
    set(CMAKE_CUDA_ARCHITECTURES 80-virtual)
    execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
      OUTPUT_VARIABLE reel_gpus ERROR_QUIET)
    if(reel_gpus MATCHES "^([0-9]+)\\.([0-9])" AND CMAKE_MATCH_0 VERSION_GREATER_EQUAL 7.5)
      execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE reel_known)
      set(reel_gpu ${CMAKE_MATCH_1}${CMAKE_MATCH_2})
      if(reel_known MATCHES "sm_${reel_gpu}\n")
        list(APPEND CMAKE_CUDA_ARCHITECTURES ${reel_gpu}-real)
      endif()
    endif()
  endif()
  if(NOT CMAKE_CUDA_COMPILE_FEATURES)
    enable_language(CUDA)
  endif()
  if(CMAKE_VERSION VERSION_LESS 3.25.2)  # Debian 12's CMake does not know nvcc's flag for C++20
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  endif()
endmacro()

# reel_kernel_sources(<target> <file>...)
#
# Adds files that include <reel/extend.h>. If reel has CUDA, nvcc compiles them for both devices;
# else the C++ compiler does, for the CPU. Call it in the target's folder, outside any function.
macro(reel_kernel_sources target)
  target_sources(${target} PRIVATE ${ARGN})
  # Giving up errno and traps changes no value, and lets loops with sqrt or a comparison vectorise.
  if(REEL_SIMULATOR)
    # The simulator takes the compiler's hooks for threads, to find races and stray accesses.
    set_source_files_properties(${ARGN} PROPERTIES LANGUAGE CXX)
    set_property(SOURCE ${ARGN} APPEND PROPERTY COMPILE_OPTIONS
      --include=${reel_standin}/as_nvcc.h -O1 -g1 -fno-strict-aliasing -fsanitize=thread
      -Wno-unknown-pragmas $<IF:$<CXX_COMPILER_ID:GNU>,-fno-tree-loop-im,-Wno-pass-failed>)
    set_property(SOURCE ${ARGN} APPEND PROPERTY INCLUDE_DIRECTORIES ${reel_standin})
    target_include_directories(${target} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  elseif(REEL_HAS_CUDA)
    reel_enable_cuda()
    set_target_properties(${target} PROPERTIES
      CUDA_STANDARD 20 CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}")
    set_source_files_properties(${ARGN} PROPERTIES LANGUAGE CUDA)
    set_property(SOURCE ${ARGN} APPEND PROPERTY COMPILE_OPTIONS
      --expt-relaxed-constexpr -Xcompiler=-fno-math-errno,-fno-trapping-math)
  else()
    set_source_files_properties(${ARGN} PROPERTIES LANGUAGE CXX)
    set_property(SOURCE ${ARGN} APPEND PROPERTY COMPILE_OPTIONS
      -fno-math-errno -fno-trapping-math $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
  endif()
endmacro()

# reel_add_plugin(<name> <file>...)
#
# Builds lib<name>.so for --plugin. One of the files has REEL_PLUGIN(), and each may have kernels.
macro(reel_add_plugin name)
  get_target_property(reel_type reel::reel TYPE)
  if(NOT reel_type STREQUAL SHARED_LIBRARY)
    message(FATAL_ERROR "A plugin needs reel as a shared library; build reel with -DREEL_SHARED=ON.")
  endif()
  add_library(${name} MODULE)
  reel_kernel_sources(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE reel::reel)
  # Two plugins may then give one name to different types.
  set_target_properties(${name} PROPERTIES
    CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden)
  # Without a build type, CMake would not optimise at all.
  target_compile_options(${name} PRIVATE $<$<CONFIG:>:-O3>)
endmacro()
