// What every command that trains does around fit.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "reel/train/recipe.h"

#include "common/run.h"
#include "common/training_flags.h"

namespace reel::apps {

/// What differs between the commands.
struct TrainingJob {
  const nn::Model& model;
  /// The files that the command writes besides those of train().
  std::vector<std::string> results;
  /// What a resumed run must share with the first, besides the recipe and the training data,
  /// which fit checks itself: the test data's fingerprint, say.
  std::map<std::string, std::string> settings;
  /// The same settings as older checkpoints word them. A run that resumes from one keeps that.
  std::map<std::string, std::string> former_settings;
  /// Calls fit with the recipe that it is given, which has the observer and the checkpoint in it.
  std::function<FitResult(const Recipe&)> fit;
  std::function<void(const std::filesystem::path&)> save_model;
};

/// Opens the run's folder and trains there, or resumes. Writes the checkpoint, the model, and
/// all that shows the run: metrics, resources, the graph, the profile and their plots. After
/// Ctrl-C or SIGTERM it saves all but the plots, and then fails with a message that says how to
/// go on. Every rank calls it, and rank 0 writes the files.
FitResult train(Run& run, const TrainingFlags& flags, Recipe recipe, const TrainingJob& job);

/// What a resumed run's --init must share with the first's: the contents. Every rank calls it, once
/// the folder is open.
std::string init_setting(const Run& run, const std::filesystem::path& init);

/// The summary keys that all training shares. A score that was not measured is null.
void report_training(Run& run, const nn::Model& model, const FitResult& result,
                     const std::vector<std::string>& scores);

}  // namespace reel::apps
