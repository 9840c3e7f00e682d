find_package(nlohmann_json REQUIRED)

# These tests run the programs as a user would, so they link nothing of reel's.
add_executable(apps_tests chess_test.cpp flags_test.cpp program.cpp resume_test.cpp)
add_dependencies(apps_tests reel-chess)
target_compile_definitions(apps_tests PRIVATE REEL_CHESS="$<TARGET_FILE:reel-chess>")
target_include_directories(apps_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(apps_tests PRIVATE
  nlohmann_json::nlohmann_json GTest::gmock GTest::gtest_main)
add_test(NAME apps COMMAND apps_tests --gtest_brief=1)
