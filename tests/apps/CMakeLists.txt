find_package(nlohmann_json REQUIRED)

# These tests run the programs as a user would, and link only reel's file formats.
reel_sources_in(sources .)
add_executable(apps_tests ${sources})
foreach(app bag batch chess generate predict sweep train)
  string(TOUPPER ${app} macro)
  add_dependencies(apps_tests reel-${app})
  target_compile_definitions(apps_tests PRIVATE REEL_${macro}="$<TARGET_FILE:reel-${app}>")
endforeach()
target_compile_definitions(apps_tests PRIVATE
  REEL_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures"
  REEL_MODELS="${PROJECT_SOURCE_DIR}/tests/language/models"
  REEL_VISION_MODELS="${PROJECT_SOURCE_DIR}/tests/vision/models"
  REEL_JOBS="${PROJECT_SOURCE_DIR}/scripts/jobs"
  REEL_SAMPLES="${PROJECT_SOURCE_DIR}/tests/formats/samples")
target_include_directories(apps_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(apps_tests PRIVATE
  reel_chess reel_mpiexec fmt::fmt nlohmann_json::nlohmann_json GTest::gmock GTest::gtest_main)
add_test(NAME apps COMMAND apps_tests --gtest_brief=1)
