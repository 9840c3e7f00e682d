#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "reel/train/recipe.h"

#include "common/flag.h"
#include "common/run.h"

namespace reel::apps {

/// The flags of every command that trains, except --model and --data, which each words for itself.
/// One that is left out gets its value from the model's recipe.
struct TrainingFlags {
  std::optional<std::int64_t> epochs, steps, batch_size, evaluate_every, log_every, memory_limit;
  std::optional<double> stop_after, time_limit, warmup, test_ratio;
  std::optional<std::string> optimizer, loss;
  std::optional<double> lr, momentum, weight_decay, beta1, beta2, eps;
  std::optional<Schedule::Decay> schedule;
  bool no_shuffle = false;
  std::filesystem::path init;

  /// `losses` are the names that --loss takes; the ratio is for the help.
  std::vector<Flag> declare(const std::vector<std::string>& losses, double default_test_ratio);

  /// The recipe as these flags change it. The flags then hold all of its settings, so that the
  /// run's config.toml does too.
  Recipe settle(Recipe recipe, const Run& run);
};

/// The summary keys that all training shares. A score that was not measured is null.
void report_training(Run& run, const nn::Model& model, const FitResult& result,
                     const std::vector<std::string>& scores);

/// Draws loss.png.
void draw_losses(Run& run, const Observer& observer, const Recipe& recipe);

}  // namespace reel::apps
