# Plugins as users meet them: built against the installation, and given to its programs.
set(work ${PROJECT_BINARY_DIR}/tests/package)

add_test(NAME plugins_build COMMAND ${CMAKE_COMMAND}
  -DSOURCE=${PROJECT_SOURCE_DIR} -DWORK=${work} -DGENERATOR=${CMAKE_GENERATOR}
  -DCOMPILER=${CMAKE_CXX_COMPILER} -DFLAGS=${CMAKE_CXX_FLAGS} -DWERROR=${REEL_WERROR}
  -DLAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER} -DSIMULATOR=${REEL_HAS_CUDA}
  -P ${CMAKE_CURRENT_SOURCE_DIR}/build.cmake)
set_tests_properties(plugins_build PROPERTIES FIXTURES_REQUIRED examples FIXTURES_SETUP plugins)

add_executable(plugins_tests plugins_test.cpp ../apps/program.cpp)
target_include_directories(plugins_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(plugins_tests PRIVATE
  REEL_WORK="${work}" REEL_CHESS="${work}/prefix/bin/reel-chess" REEL_BENCH=$<BOOL:${REEL_BENCH}>)
find_package(nlohmann_json REQUIRED)
target_link_libraries(plugins_tests PRIVATE
  reel::reel reel_mpiexec nlohmann_json::nlohmann_json GTest::gmock_main)
add_test(NAME plugins COMMAND plugins_tests --gtest_brief=1)
set_tests_properties(plugins PROPERTIES FIXTURES_REQUIRED plugins)

# Not built: this only gives clang-tidy its command.
add_library(planted_for_lint OBJECT EXCLUDE_FROM_ALL planted/planted.cpp)
target_link_libraries(planted_for_lint PRIVATE reel::reel)
