find_package(nlohmann_json REQUIRED)
find_path(GNUPLOT_IOSTREAM_INCLUDE_DIR gnuplot-iostream.h REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)

reel_layer(train USES nn data SOURCES
  src/folders.cpp
  src/memory.cpp
  src/model_file.cpp
  src/named_models.cpp
  src/predict.cpp
  src/recipe.cpp
  src/scores.cpp
  src/shell.cpp
  src/supervised.cpp
  src/validation.cpp
  src/bagging/bag.cpp
  src/bagging/bags.cpp
  src/bagging/collector.cpp
  src/bagging/crew.cpp
  src/bagging/desk.cpp
  src/bagging/ensemble.cpp
  src/bagging/lanes.cpp
  src/bagging/member.cpp
  src/bagging/member_folder.cpp
  src/bagging/report.cpp
  src/bagging/results.cpp
  src/bagging/votes.cpp
  src/batch/fit_job.cpp
  src/batch/report.cpp
  src/batch/search.cpp
  src/batch/trials.cpp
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
  src/fit/replay.cpp
  src/fit/split_batch.cpp
  src/fit/state.cpp
  src/fit/step.cpp
  src/fit/step_timer.cpp
  src/fit/stop_on_signal.cpp
  src/parallel/broadcast.cpp
  src/parallel/buckets.cpp
  src/parallel/data_parallel.cpp
  src/parallel/exchange.cpp
  src/parallel/replica.cpp
  src/parallel/step_meter.cpp
  src/parallel/traffic.cpp
  src/report/axis.cpp
  src/report/confusion_matrix.cpp
  src/report/confusion_picture.cpp
  src/report/gnuplot.cpp
  src/report/graph.cpp
  src/report/graph_dot.cpp
  src/report/graph_replicas.cpp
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
  src/report/text.cpp
  src/report/tensorboard/event_log.cpp
  src/report/tensorboard/events.cpp
  src/report/tensorboard/graph_def.cpp
  src/results/file_kinds.cpp
  src/results/file_record.cpp
  src/results/result_folder.cpp
  src/results/resume.cpp
  src/sweep/command.cpp
  src/sweep/data_watch.cpp
  src/sweep/definition.cpp
  src/sweep/entries.cpp
  src/sweep/folder.cpp
  src/sweep/function.cpp
  src/sweep/journal.cpp
  src/sweep/messages.cpp
  src/sweep/output.cpp
  src/sweep/process.cpp
  src/sweep/results.cpp
  src/sweep/scaling.cpp
  src/sweep/schedule.cpp
  src/sweep/settings.cpp
  src/sweep/shortage.cpp
  src/sweep/words.cpp
  src/sweep/worker.cpp
  src/sweep/report/colours.cpp
  src/sweep/report/curves_plot.cpp
  src/sweep/report/heat_map.cpp
  src/sweep/report/objective_plots.cpp
  src/sweep/report/page.cpp
  src/sweep/report/report.cpp
  src/sweep/report/run_curves.cpp
  src/sweep/report/table.cpp
  src/sweep/report/terminal.cpp
  src/sweep/report/text.cpp
  src/sweep/report/variable_axis.cpp
  src/sweep/search/domain.cpp
  src/sweep/search/parzen.cpp
  src/sweep/search/sampler.cpp
  src/sweep/search/tpe.cpp)
target_include_directories(reel_train SYSTEM PRIVATE
  ${GNUPLOT_IOSTREAM_INCLUDE_DIR} ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(reel_train PRIVATE
  Boost::filesystem Boost::iostreams LibCSV::LibCSV OpenMP::OpenMP_CXX
  $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# Under a sanitizer, clang cannot vectorise the sum of gradients, and would warn of it.
set_source_files_properties(src/parallel/exchange.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)

# Apart from the rest of the layer, so that only these files are compiled with MPI's flags.
add_library(reel_mpi OBJECT
  src/parallel/mpi/job.cpp
  src/parallel/mpi/launcher.cpp
  src/parallel/mpi/machine.cpp
  src/parallel/mpi/ranks.cpp
  src/parallel/mpi/transfers.cpp)
target_include_directories(reel_mpi PRIVATE include src)
target_link_libraries(reel_mpi PRIVATE reel_core reel_train_internal fmt::fmt)
target_sources(reel_train PRIVATE $<TARGET_OBJECTS:reel_mpi>)
if(REEL_HAS_MPI)
  target_sources(reel_mpi PRIVATE src/parallel/mpi/connect.cpp)
  target_link_libraries(reel_mpi PRIVATE MPI::MPI_CXX)
  target_link_libraries(reel_train PRIVATE $<LINK_ONLY:MPI::MPI_CXX>)
else()
  target_sources(reel_mpi PRIVATE src/parallel/mpi/no_mpi.cpp)
endif()

# What a program links: every layer, and <reel/reel.h>.
add_library(reel INTERFACE)
target_link_libraries(reel INTERFACE reel_train)
add_library(reel::reel ALIAS reel)
