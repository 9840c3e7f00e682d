# An object library, so that the CUDA simulator can link the same tests against its own back end.
add_library(reel_kernel_tests OBJECT random_tensors_test.cpp tensors_test.cpp update_test.cpp)
target_include_directories(reel_kernel_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(reel_kernel_tests
  PUBLIC reel_kernels fmt::fmt GTest::gmock
  PRIVATE reel_kernels_internal)

reel_test(kernels gemm_test.cpp math_test.cpp parallel_test.cpp streaming_test.cpp)
target_include_directories(kernels_tests PRIVATE ${PROJECT_SOURCE_DIR}/kernels)
target_link_libraries(kernels_tests PRIVATE reel_kernel_tests)
add_test(NAME kernels_bound COMMAND kernels_tests --gtest_brief=1 --gtest_filter=ParallelFor.*)
set_tests_properties(kernels_bound PROPERTIES ENVIRONMENT OMP_PROC_BIND=true)
