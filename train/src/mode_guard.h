#pragma once

#include "reel/nn/model.h"

namespace reel {

/// Sets a model's mode while it lives.
class ModeGuard {
 public:
  ModeGuard(nn::Model& model, bool training) : model_(model), before_(model.training()) {
    model.train(training);
  }
  ~ModeGuard() { model_.train(before_); }
  ModeGuard(const ModeGuard&) = delete;
  ModeGuard& operator=(const ModeGuard&) = delete;

 private:
  nn::Model& model_;
  bool before_;
};

}  // namespace reel
