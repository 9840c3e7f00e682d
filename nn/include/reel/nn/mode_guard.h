#pragma once

#include "reel/nn/model.h"

namespace reel {

/// Sets a model's mode while it lives. That leaves no trace, so the model may be const.
class ModeGuard {
 public:
  ModeGuard(const nn::Model& model, bool training)
      : model_(const_cast<nn::Model&>(model)),  // the mode lies in its store, which is not const
        before_(model.training()) {
    model_.train(training);
  }
  ~ModeGuard() { model_.train(before_); }
  ModeGuard(const ModeGuard&) = delete;
  ModeGuard& operator=(const ModeGuard&) = delete;

 private:
  nn::Model& model_;
  bool before_;
};

}  // namespace reel
