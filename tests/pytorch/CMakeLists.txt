# An object library, so that the CUDA simulator can link the same tests against its own back end.
add_library(reel_pytorch_tests OBJECT fixture.cpp nn_test.cpp ops.cpp ops_test.cpp)
target_include_directories(reel_pytorch_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(reel_pytorch_tests
  PUBLIC reel_nn reel_data fmt::fmt GTest::gmock
  PRIVATE reel_kernels_internal)
set_source_files_properties(fixture.cpp PROPERTIES
  COMPILE_DEFINITIONS REEL_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}")

add_executable(pytorch_tests)
target_link_libraries(pytorch_tests PRIVATE reel_pytorch_tests GTest::gtest_main)
add_test(NAME pytorch COMMAND pytorch_tests --gtest_brief=1)
