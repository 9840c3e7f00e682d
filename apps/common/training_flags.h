#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "reel/train/model_file.h"
#include "reel/train/recipe.h"

#include "common/flag.h"
#include "common/run.h"
#include "common/split_flags.h"

namespace reel::apps {

/// The flags of every command that trains, except --model and --data, which each words for itself.
/// One that is left out gets its value from the model's recipe.
struct TrainingFlags {
  std::optional<std::int64_t> epochs, steps, batch_size, memory_limit, workers;
  std::optional<std::string> optimizer, loss, class_weights;
  std::optional<double> label_smoothing;
  std::optional<double> lr, momentum, weight_decay, beta1, beta2, eps;
  bool nesterov = false;
  std::optional<ScheduleOptions::Kind> schedule;
  std::optional<double> warmup, min_lr, lr_factor, lr_step_epochs;
  std::optional<std::int64_t> lr_patience;
  std::optional<std::string> monitor;
  bool resume = false, no_checkpoint = false, no_replay = false, profile = false;
  std::filesystem::path init, pretrained;
  std::vector<std::string> freeze;
  SplitFlags split;

  /// `losses` is what --loss takes; the ratios are for the help.
  std::vector<Flag> declare(const Format<std::string>& losses, double default_test_ratio,
                            double default_validation_ratio);
  /// The same, for a command that also takes DataFlags.
  std::vector<Flag> declare_for_any_data(
      const Format<std::string>& losses = formats::registered(loss_names));

  /// `options`, with what the flags of fit_fields() say.
  FitOptions with_fields(FitOptions options = {}) const;

  /// What the flags ask of the split, in a command that keeps a checkpoint.
  SplitNeeds split_needs() const;
  /// What --pretrained tells, or the file of --init if it is one of reel's. Only the first rank
  /// needs the files.
  std::optional<ModelInfo> read_init(const Run& run);
  /// Where the weights of either are, once read_init has been called; empty without both.
  const std::filesystem::path& start() const { return pretrained.empty() ? init : fetched_; }
  /// Copies them into the model, if there are any.
  void load_start(nn::Model& model) const;
  /// For a command whose ranks all call that.
  void fetch_on_each_rank();

  /// A recipe as `settle` gives it, and what a pretrained model of images needs besides.
  struct Start {
    Recipe recipe;
    /// Of the training rows, if the head is fitted to them before the whole model trains.
    std::shared_ptr<const Dataset> features;
  };
  /// Where only a head is trained, the data becomes features. Every rank calls it.
  Start settle_start(const std::string& model, TrainingData& data, const Run& run, Device device);

  /// For a run that would choose, but has no validation rows. It fails if --monitor needs some.
  void watch_training_loss(const Run& run);

  /// The recipe as these flags change it. The flags then hold all of its settings, so that the
  /// run's config.toml does too.
  Recipe settle(Recipe recipe, const Run& run);
  /// The same, for a command that also takes DataFlags.
  Recipe settle(Recipe recipe, const TrainingData& data, const Run& run);

 private:
  /// The value of a field's flag, by its type.
  using Given = std::tuple<std::optional<std::int64_t>, std::optional<double>, bool>;

  std::vector<Flag> declare_fields();
  void settle_optimizer(OptimizerSettings& settings, const Run& run);
  void settle_schedule(ScheduleOptions& options, const Run& run);
  void settle_monitor(FitOptions& fit, const Run& run) const;

  std::map<std::string, Given> given_;  // by the flag's name
  std::filesystem::path fetched_;
  bool gets_new_head_ = false;
  bool watches_training_loss_ = false;
};

/// What a resumed run must share with the first, of the loss's settings that the recipe has.
std::map<std::string, std::string> loss_settings(const Recipe& recipe);

/// Says which model it is, and how it is trained.
void tell(const Run& run, const Recipe& recipe);

}  // namespace reel::apps
