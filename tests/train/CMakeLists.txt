reel_test(train
  checkpoint_test.cpp
  fit_test.cpp
  graph_test.cpp
  launcher_test.cpp
  model_file_test.cpp
  profiler_test.cpp
  ranks_test.cpp
  report_test.cpp
  several_inputs_test.cpp
  supervised_test.cpp
  tensorboard_test.cpp
  validation_test.cpp)
target_include_directories(train_tests PRIVATE ${PROJECT_SOURCE_DIR}/train/distributed/src)
target_link_libraries(train_tests PRIVATE reel_testing reel_mpiexec)
reel_mpi_test(ranks RANKS 3 COMMAND train_tests --gtest_brief=1 --gtest_filter=Together.*)

# An object library, so that each rank can also run the same cases on a simulated GPU.
add_library(parallel_cases OBJECT data_parallel_test.cpp parallel_fit_test.cpp)
target_link_libraries(parallel_cases PUBLIC reel_testing GTest::gtest_main)

add_executable(parallel_tests)
target_link_libraries(parallel_tests PRIVATE parallel_cases)
add_test(NAME parallel COMMAND parallel_tests --gtest_brief=1 --gtest_filter=OneReplica.*)
reel_mpi_test(parallel RANKS 2 3 4 COMMAND parallel_tests --gtest_brief=1)

if(REEL_HAS_CUDA AND REEL_MPIEXEC)
  add_executable(parallel_cuda_tests)
  target_link_libraries(parallel_cuda_tests PRIVATE parallel_cases cuda_kernels_plain)
  reel_mpi_test(parallel_cuda RANKS 3 COMMAND parallel_cuda_tests --gtest_brief=1)
  set_tests_properties(parallel_cuda_3 PROPERTIES ENVIRONMENT REEL_TEST_DEVICE=cuda)
endif()
