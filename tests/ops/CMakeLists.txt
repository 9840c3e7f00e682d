# An object library, so that the CUDA simulator can link the same tests against its own back end.
add_library(reel_op_tests OBJECT
  cases.cpp
  cases/after_relu.cpp
  cases/attention.cpp
  cases/batch_norm.cpp
  cases/convolutions.cpp
  cases/elementwise.cpp
  cases/functions.cpp
  cases/indexing.cpp
  cases/layers.cpp
  cases/linalg.cpp
  cases/order.cpp
  cases/pooling.cpp
  cases/products.cpp
  cases/random_shapes.cpp
  cases/recurrent.cpp
  cases/reductions.cpp
  cases/resampling.cpp
  cases/softmax_and_losses.cpp
  cases/views.cpp
  edge_cases_test.cpp
  linalg_test.cpp
  reference.cpp
  sequence_test.cpp
  table_test.cpp
  tensor_ops_test.cpp
  trial.cpp)
target_include_directories(reel_op_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(reel_op_tests
  PUBLIC reel_autograd fmt::fmt GTest::gmock
  PRIVATE reel_autograd_internal)
set_source_files_properties(reference.cpp PROPERTIES COMPILE_OPTIONS -O2)

add_executable(ops_tests)
target_link_libraries(ops_tests PRIVATE reel_op_tests GTest::gtest_main)
add_test(NAME ops COMMAND ops_tests --gtest_brief=1)
