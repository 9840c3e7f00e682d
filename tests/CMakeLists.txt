find_package(GTest REQUIRED)

# Tests run for seconds and compile for minutes, so they are built with little optimisation.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O1>)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
set(CMAKE_INSTALL_RPATH ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/lib)

# All that a test of the upper layers may use.
add_library(reel_testing INTERFACE)
target_include_directories(reel_testing INTERFACE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(reel_testing INTERFACE reel_static reel_train_internal GTest::gmock)

# reel_test(<layer> [<source>...]): one program, <layer>_tests, that sees the layer's internals. By
# default it has all of the folder's sources.
function(reel_test layer)
  set(sources ${ARGN})
  if(NOT sources)
    reel_sources_in(sources .)
  endif()
  add_executable(${layer}_tests ${sources})
  get_target_property(folder reel_${layer} SOURCE_DIR)
  target_include_directories(${layer}_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests ${folder}/src)
  target_link_libraries(${layer}_tests PRIVATE
    reel_${layer} reel_${layer}_internal GTest::gmock GTest::gtest_main)
  add_test(NAME ${layer} COMMAND ${layer}_tests --gtest_brief=1)
endfunction()

if(REEL_HAS_CUDA)
  add_subdirectory(simulator)
endif()
foreach(folder core kernels autograd ops nn data pytorch train language vision export chess batch bag sweep formats fuzz apps)
  add_subdirectory(${folder})
endforeach()
if(REEL_BENCH)
  add_subdirectory(bench)
endif()
if(REEL_SHARED)
  add_subdirectory(plugins)
endif()
if(REEL_HAS_CUDA)
  add_subdirectory(cuda)
endif()
add_subdirectory(package)
add_subdirectory(docs)
