// The jobs that wrote the samples. Tests and fuzzers run them again, to continue from those files.
#pragma once

#include <filesystem>
#include <vector>

#include "reel/bag/bagging.h"
#include "reel/core/error.h"
#include "reel/sweep/sweep.h"
#include "reel/train/supervised.h"

namespace reel::samples {

inline std::filesystem::path path_of(const std::filesystem::path& name) {
  return REEL_SAMPLES / name;
}

inline TrainingData flowers() { return open_data(path_of("flowers.csv")); }

/// With all that a checkpoint can hold: moments, buffers, dropout, a plateau and early stopping.
inline Recipe recipe(const TrainingData& data) {
  return {.description = "linear(4, bias=false) batchnorm tanh dropout(0.1) linear(classes)",
          .input = data.input,
          .loss = "cross-entropy",
          .optimizer = {.name = "adam", .lr = 0.1},
          .fit = {.batch_size = 6,
                  .epochs = 6,
                  .schedule = {.kind = ScheduleOptions::Kind::plateau},
                  .patience = 10}};
}

struct Trained {
  nn::Model model;
  FitResult result;
  Observer observer;
};

/// Starts, or resumes if the checkpoint exists. A run has 12 steps.
inline Trained train_flowers(const TrainingData& data, const std::filesystem::path& checkpoint,
                             double stop_after_epochs = 0) {
  Recipe settings = recipe(data);
  Trained run{make_model(settings, data)};
  settings.fit.checkpoint = {.file = checkpoint, .resume = !checkpoint.empty()};
  settings.fit.stop_after_epochs = stop_after_epochs;
  settings.fit.observer = &run.observer;
  run.result = train(run.model, settings, data);
  return run;
}

/// Takes over the members that the folder holds.
inline BaggingResult bag_flowers(const std::filesystem::path& folder, std::int64_t members) {
  const TrainingData data = flowers();
  return bag(learner_for(recipe(data), data), *data.train, data.test.get(),
             {.members = members, .voting = Voting::hard, .folder = folder, .resume = true});
}

/// Looks for the x that is nearest to 2; at 0 the run fails. `calls` gets those that are run.
inline SweepResult sweep_parabola(const std::filesystem::path& folder, std::vector<double> values,
                                  std::vector<double>& calls) {
  const Setting<double> x{.name = "x", .values = std::move(values)};
  const Setting<double> centre{.name = "centre", .value = 2};
  const auto run = [&](Trial& trial) {
    calls.push_back(trial[x]);
    if (trial[x] == 0) throw Error("x is 0");
    return TrialMetrics{{"loss", (trial[x] - trial[centre]) * (trial[x] - trial[centre])}};
  };
  return sweep({x, centre}, run,
               {.minimize = "loss", .folder = folder, .plots = false, .show_progress = false});
}

}  // namespace reel::samples
