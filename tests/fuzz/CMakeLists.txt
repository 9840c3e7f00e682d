add_library(fuzz_targets OBJECT array_targets.cpp text_targets.cpp training_targets.cpp entry.cpp)
target_include_directories(fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR}/train/src)
target_link_libraries(fuzz_targets PUBLIC reel_samples Boost::iostreams PkgConfig::REEL_LIBZIP)

# Any build runs the targets on their seeds; only the fuzz preset has a fuzzer.
add_executable(fuzz_tests seeds_test.cpp)
target_link_libraries(fuzz_tests PRIVATE fuzz_targets GTest::gtest_main)
add_test(NAME fuzz_seeds COMMAND fuzz_tests --gtest_brief=1)

if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  # Arithmetic is checked, but its branches would only distract the search, and slow it.
  target_compile_options(reel_kernels PRIVATE -fno-sanitize=fuzzer-no-link)
endif()
