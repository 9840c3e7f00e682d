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
