target_sources(reel_autograd PRIVATE autograd/src/ops/batch_norm_peers.cpp)
target_sources(reel_train PRIVATE
  train/src/parallel/broadcast.cpp
  train/src/parallel/buckets.cpp
  train/src/parallel/data_parallel.cpp
  train/src/parallel/exchange.cpp
  train/src/parallel/replica.cpp
  train/src/parallel/step_meter.cpp
  train/src/parallel/traffic.cpp)

if(REEL_TESTS)
  find_package(GTest REQUIRED)
  add_library(parallel_cases OBJECT
    tests/train/data_parallel_test.cpp tests/train/parallel_fit_test.cpp)
  target_compile_options(parallel_cases PRIVATE -O1)
  target_include_directories(parallel_cases PRIVATE tests train/src)
  target_link_libraries(parallel_cases PUBLIC reel_train reel_train_internal GTest::gmock_main)

  add_executable(parallel_tests)
  target_link_libraries(parallel_tests PRIVATE parallel_cases)
  set_target_properties(parallel_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests/bin)
  add_test(NAME parallel COMMAND parallel_tests --gtest_brief=1 --gtest_filter=OneReplica.*)
  reel_mpi_test(parallel RANKS 2 3 4 COMMAND parallel_tests --gtest_brief=1)

  # The same cases, with each rank on a simulated GPU.
  if(REEL_HAS_CUDA AND REEL_MPIEXEC)
    add_executable(parallel_cuda_tests)
    target_link_libraries(parallel_cuda_tests PRIVATE parallel_cases cuda_kernels_plain)
    set_target_properties(parallel_cuda_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests/bin)
    reel_mpi_test(parallel_cuda RANKS 3 COMMAND parallel_cuda_tests --gtest_brief=1)
    set_tests_properties(parallel_cuda_3 PROPERTIES ENVIRONMENT REEL_TEST_DEVICE=cuda)
  endif()
endif()
