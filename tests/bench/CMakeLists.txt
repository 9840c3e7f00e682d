add_executable(bench_tests bench_test.cpp)
target_include_directories(bench_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(bench_tests PRIVATE reel::bench GTest::gmock_main)
add_test(NAME bench COMMAND bench_tests --gtest_brief=1)
