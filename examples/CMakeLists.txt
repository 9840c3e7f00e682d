# A project of its own, built against an installed reel:
#
#     cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=<where reel was installed>
#     cmake --build build-examples
cmake_minimum_required(VERSION 3.25)
project(reel_examples LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(reel REQUIRED)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
  endif()
endif()

foreach(name custom_layer data_parallel descent fit_curve sweep two_inputs)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE reel::reel)
endforeach()

# These bring kernels of their own.
foreach(name custom_activation custom_op custom_optimizer)
  add_executable(${name})
  reel_kernel_sources(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE reel::reel)
endforeach()

if(REEL_SHARED)
  reel_add_plugin(gated_plugin gated_plugin.cpp)
endif()
