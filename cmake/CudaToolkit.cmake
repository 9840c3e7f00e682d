# For a project that requires 3.25, CMake 3.25.1 deprecates a library that newer toolkits lack, and
# fails on it.
set(reel_minimum_cmake ${CMAKE_MINIMUM_REQUIRED_VERSION})
set(CMAKE_MINIMUM_REQUIRED_VERSION 3.24)
find_package(CUDAToolkit REQUIRED)
set(CMAKE_MINIMUM_REQUIRED_VERSION ${reel_minimum_cmake})
