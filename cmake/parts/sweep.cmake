target_sources(reel_train PRIVATE
  train/src/sweep/command.cpp
  train/src/sweep/definition.cpp
  train/src/sweep/folder.cpp
  train/src/sweep/function.cpp
  train/src/sweep/journal.cpp
  train/src/sweep/messages.cpp
  train/src/sweep/output.cpp
  train/src/sweep/process.cpp
  train/src/sweep/results.cpp
  train/src/sweep/schedule.cpp
  train/src/sweep/settings.cpp
  train/src/sweep/worker.cpp)

if(REEL_APPS)
  find_package(nlohmann_json REQUIRED)
  add_executable(reel-sweep apps/sweep/main.cpp apps/sweep/settings.cpp)
  target_link_libraries(reel-sweep PRIVATE reel_apps nlohmann_json::nlohmann_json)
endif()

if(REEL_TESTS)
  find_package(GTest REQUIRED)
  add_executable(sweep_tests
    tests/apps/program.cpp tests/apps/sweep_test.cpp tests/train/sweep_test.cpp)
  add_dependencies(sweep_tests reel-chess reel-sweep)
  target_compile_options(sweep_tests PRIVATE -O1)
  target_compile_definitions(sweep_tests PRIVATE
    REEL_CHESS="$<TARGET_FILE:reel-chess>" REEL_SWEEP="$<TARGET_FILE:reel-sweep>")
  target_include_directories(sweep_tests PRIVATE tests)
  target_link_libraries(sweep_tests PRIVATE
    reel::reel fmt::fmt nlohmann_json::nlohmann_json GTest::gmock GTest::gtest_main)
  set_target_properties(sweep_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests/bin)
  add_test(NAME sweep COMMAND sweep_tests --gtest_brief=1)
endif()
