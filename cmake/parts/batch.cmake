target_sources(reel_core PRIVATE core/src/host_memory.cpp)
target_sources(reel_train PRIVATE
  train/src/batch/fit_job.cpp
  train/src/batch/report.cpp
  train/src/batch/search.cpp
  train/src/batch/trials.cpp)

if(REEL_APPS)
  target_sources(reel_apps PRIVATE apps/common/batch_size.cpp apps/common/chess_data.cpp)
  add_executable(reel-batch apps/batch/main.cpp)
  target_link_libraries(reel-batch PRIVATE reel_apps)
endif()

if(REEL_TESTS)
  find_package(GTest REQUIRED)
  find_package(nlohmann_json REQUIRED)
  # For tests/core, tests/train and tests/apps.
  add_executable(batch_tests
    tests/apps/batch_test.cpp
    tests/apps/program.cpp
    tests/core/host_memory_test.cpp
    tests/train/batch_search_test.cpp)
  add_dependencies(batch_tests reel-batch reel-chess reel-train)
  target_compile_definitions(batch_tests PRIVATE
    REEL_BATCH="$<TARGET_FILE:reel-batch>"
    REEL_CHESS="$<TARGET_FILE:reel-chess>"
    REEL_TRAIN="$<TARGET_FILE:reel-train>")
  target_compile_options(batch_tests PRIVATE -O1)
  target_include_directories(batch_tests PRIVATE tests)
  target_link_libraries(batch_tests PRIVATE
    reel_train reel_train_internal fmt::fmt nlohmann_json::nlohmann_json GTest::gmock GTest::gtest_main)
  set_target_properties(batch_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests/bin)
  add_test(NAME batch COMMAND batch_tests --gtest_brief=1)
  if(REEL_HAS_CUDA)
    target_sources(cuda_cases PRIVATE tests/cuda/batch_search_test.cpp)
  endif()
endif()
