add_library(fuzz_targets OBJECT
  array_targets.cpp folder_targets.cpp language_targets.cpp text_targets.cpp training_targets.cpp
  entry.cpp)
target_include_directories(fuzz_targets PRIVATE
  ${PROJECT_SOURCE_DIR}/apps/sweep/src ${PROJECT_SOURCE_DIR}/data/images/src)
target_compile_definitions(fuzz_targets PRIVATE
  REEL_MODELS="${PROJECT_SOURCE_DIR}/tests/language/models")
target_link_libraries(fuzz_targets PUBLIC reel_samples Boost::iostreams PkgConfig::REEL_LIBZIP)

# Any build runs the targets on their seeds; only the sanitize preset has a fuzzer.
add_executable(fuzz_tests seeds_test.cpp)
target_link_libraries(fuzz_tests PRIVATE fuzz_targets GTest::gtest_main)
add_test(NAME fuzz_seeds COMMAND fuzz_tests --gtest_brief=1)

if(REEL_FUZZ)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  # The layers that hold parsers guide the search. The branches of arithmetic would only distract it.
  foreach(layer io arrays images tables text split data nn train chess bag sweep)
    target_compile_options(reel_${layer} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
endif()
