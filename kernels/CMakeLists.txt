reel_layer(kernels USES core SOURCES
  src/compute.cpp
  src/extreme.cpp
  src/index.cpp
  src/launch.cpp
  src/map.cpp
  src/next_rows.cpp
  src/profile_section.cpp
  src/random_tensors.cpp
  src/tensors.cpp
  src/unpack_bits.cpp
  src/walk.cpp)

include(cpu/sources.cmake)
if(REEL_HAS_CUDA)
  include(cuda/sources.cmake)
endif()
