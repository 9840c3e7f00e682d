#include "reel/nn/plateau.h"

#include <algorithm>
#include <cmath>

#include "optimizer/settings.h"

namespace reel::nn {

ReduceLrOnPlateau::ReduceLrOnPlateau(Optimizer& optimizer, PlateauOptions options)
    : optimizer_(&optimizer), options_(options) {
  checked_setting("the plateau's factor", options.factor, 1);
  checked_setting("the plateau's patience", double(options.patience));
  checked_setting("the plateau's threshold", options.threshold, 1);
  checked_setting("the plateau's cooldown", double(options.cooldown));
  checked_setting("min_lr", options.min_lr);
}

bool ReduceLrOnPlateau::step(double score) {
  const double cost = options_.maximize ? -score : score;
  // The margin is a share of the best score's size. PyTorch's is the same for positive scores.
  const double margin = std::isinf(state_.best) ? 0 : options_.threshold * std::abs(state_.best);
  if (cost < state_.best - margin) {
    state_.best = cost;
    state_.bad_scores = 0;
  } else {
    ++state_.bad_scores;
  }
  if (state_.cooldown_left > 0) {
    --state_.cooldown_left;
    state_.bad_scores = 0;
  }
  if (state_.bad_scores <= options_.patience) return false;

  state_.cooldown_left = options_.cooldown;
  state_.bad_scores = 0;
  constexpr double least_change = 1e-8;  // PyTorch's eps
  const double lower = std::max(optimizer_->base_lr() * options_.factor, options_.min_lr);
  if (optimizer_->base_lr() - lower <= least_change) return false;
  optimizer_->set_lr(lower);
  return true;
}

}  // namespace reel::nn
