find_package(nlohmann_json REQUIRED)

# These tests run the programs as a user would, and link only reel's file formats.
add_executable(apps_tests chess_test.cpp flags_test.cpp program.cpp resume_test.cpp train_test.cpp)
add_dependencies(apps_tests reel-chess reel-predict reel-train)
target_compile_definitions(apps_tests PRIVATE
  REEL_CHESS="$<TARGET_FILE:reel-chess>"
  REEL_PREDICT="$<TARGET_FILE:reel-predict>"
  REEL_TRAIN="$<TARGET_FILE:reel-train>"
  REEL_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
target_include_directories(apps_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(apps_tests PRIVATE
  reel_data fmt::fmt nlohmann_json::nlohmann_json GTest::gmock GTest::gtest_main)
add_test(NAME apps COMMAND apps_tests --gtest_brief=1)
