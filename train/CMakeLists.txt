find_package(nlohmann_json REQUIRED)
find_path(GNUPLOT_IOSTREAM_INCLUDE_DIR gnuplot-iostream.h REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)

reel_layer(train USES nn data SOURCES
  src/memory.cpp
  src/model_file.cpp
  src/named_models.cpp
  src/predict.cpp
  src/recipe.cpp
  src/supervised.cpp
  src/chess/geometry.cpp
  src/chess/models.cpp
  src/chess/network.cpp
  src/chess/pictures.cpp
  src/chess/play.cpp
  src/chess/training.cpp
  src/chess/words.cpp
  src/fit/batches.cpp
  src/fit/checkpoint.cpp
  src/fit/checkpoint_writer.cpp
  src/fit/early_stopping.cpp
  src/fit/evaluate.cpp
  src/fit/fit.cpp
  src/fit/loop.cpp
  src/fit/plan.cpp
  src/fit/state.cpp
  src/fit/step.cpp
  src/fit/step_timer.cpp
  src/fit/stop_on_signal.cpp
  src/report/confusion_matrix.cpp
  src/report/confusion_picture.cpp
  src/report/gnuplot.cpp
  src/report/graph.cpp
  src/report/graph_dot.cpp
  src/report/histogram.cpp
  src/report/history.cpp
  src/report/log_file.cpp
  src/report/observer.cpp
  src/report/plot.cpp
  src/report/profile_recorder.cpp
  src/report/profiler.cpp
  src/report/progress.cpp
  src/report/resource_monitor.cpp
  src/report/resource_picture.cpp
  src/report/tensorboard/event_log.cpp
  src/report/tensorboard/events.cpp
  src/report/tensorboard/graph_def.cpp)
target_include_directories(reel_train SYSTEM PRIVATE
  ${GNUPLOT_IOSTREAM_INCLUDE_DIR} ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(reel_train PRIVATE
  Boost::filesystem Boost::iostreams $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# What a program links: every layer, and <reel/reel.h>.
add_library(reel INTERFACE)
target_link_libraries(reel INTERFACE reel_train)
add_library(reel::reel ALIAS reel)
