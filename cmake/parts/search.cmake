target_sources(reel_train PRIVATE
  train/src/report/axis.cpp
  train/src/sweep/report/colours.cpp
  train/src/sweep/report/curves_plot.cpp
  train/src/sweep/report/heat_map.cpp
  train/src/sweep/report/objective_plots.cpp
  train/src/sweep/report/page.cpp
  train/src/sweep/report/report.cpp
  train/src/sweep/report/run_curves.cpp
  train/src/sweep/report/table.cpp
  train/src/sweep/report/terminal.cpp
  train/src/sweep/report/text.cpp
  train/src/sweep/report/variable_axis.cpp
  train/src/sweep/search/domain.cpp
  train/src/sweep/search/parzen.cpp
  train/src/sweep/search/sampler.cpp
  train/src/sweep/search/tpe.cpp)
target_link_libraries(reel_train PRIVATE LibCSV::LibCSV)

if(REEL_TESTS)
  find_package(GTest REQUIRED)
  add_executable(search_tests tests/train/sweep_report_test.cpp tests/train/sweep_search_test.cpp)
  target_include_directories(search_tests PRIVATE tests train/src)
  target_compile_options(search_tests PRIVATE -O1)
  target_link_libraries(search_tests PRIVATE
    reel_train reel_train_internal fmt::fmt GTest::gmock GTest::gtest_main)
  set_target_properties(search_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  add_test(NAME search COMMAND search_tests --gtest_brief=1)
endif()

if(REEL_BENCH)
  add_executable(reel-bench-search bench/search.cpp)
  target_include_directories(reel-bench-search PRIVATE train/src)
  target_link_libraries(reel-bench-search PRIVATE reel_train fmt::fmt)
endif()
