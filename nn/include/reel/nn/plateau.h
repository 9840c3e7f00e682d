#pragma once

#include <cstdint>
#include <limits>

#include "reel/nn/optimizer.h"

namespace reel::nn {

/// When the rate is lowered, and by how much.
struct PlateauOptions {
  /// Whether a higher score is better.
  bool maximize = false;
  double factor = 0.1;
  /// Scores without improvement that are put up with; the next one lowers the rate.
  std::int64_t patience = 10;
  /// The least improvement that counts, as a share of the best score.
  double threshold = 1e-4;
  /// Scores that are not counted after the rate has been lowered.
  std::int64_t cooldown = 0;
  double min_lr = 0;
};

/// Lowers an optimizer's base rate when a score stops improving.
/// PyTorch: lr_scheduler.ReduceLROnPlateau
class ReduceLrOnPlateau {
 public:
  /// The optimizer must outlive it.
  explicit ReduceLrOnPlateau(Optimizer& optimizer, PlateauOptions options = {});

  /// Takes the next score. True if that lowered the rate.
  bool step(double score);

  /// What it remembers, for saving and restoring.
  struct State {
    double best = std::numeric_limits<double>::infinity();  ///< negated under `maximize`
    std::int64_t bad_scores = 0;
    std::int64_t cooldown_left = 0;
  };
  const State& state() const { return state_; }
  void load_state(const State& state) { state_ = state; }

 private:
  Optimizer* optimizer_;
  PlateauOptions options_;
  State state_;
};

}  // namespace reel::nn
