find_package(GTest REQUIRED)

# Tests run for seconds and compile for minutes, so they are built with little optimisation.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O1>)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

# reel_test(<layer> <source>...): one program, <layer>_tests, that sees the layer's internals.
function(reel_test layer)
  add_executable(${layer}_tests ${ARGN})
  target_include_directories(${layer}_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${layer}_tests PRIVATE
    reel_${layer} reel_${layer}_internal fmt::fmt GTest::gmock GTest::gtest_main)
  add_test(NAME ${layer} COMMAND ${layer}_tests --gtest_brief=1)
endfunction()

if(REEL_HAS_CUDA)
  add_subdirectory(simulator)
endif()
foreach(folder core kernels autograd ops nn data pytorch train formats fuzz apps)
  add_subdirectory(${folder})
endforeach()
if(REEL_HAS_CUDA)
  add_subdirectory(cuda)
endif()
add_subdirectory(package)
add_subdirectory(docs)
