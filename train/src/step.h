// What fit does on the device. A dry run goes through the same code, so it needs the same memory.
#pragma once

#include <cstdint>

#include "reel/train/fit.h"

namespace reel {

/// Sums losses on the device, so that adding one never makes the host wait.
class RunningLoss {
 public:
  explicit RunningLoss(Device device);

  /// `loss` is a mean over `samples`. One that is not finite is a fault.
  void add(const Var& loss, std::int64_t samples);

  struct Sum {
    double loss = 0;
    std::int64_t samples = 0;

    double mean() const { return loss / static_cast<double>(samples); }
  };
  /// What was added since the last call. Waits for the device.
  Sum take();

 private:
  Tensor totals_;  // as kernels::TrackLoss keeps them
  std::int64_t samples_ = 0;
};

void train_step(const nn::Model& model, nn::Optimizer& optimizer, const Loss& loss,
                const Batch& batch, RunningLoss& running);

/// Whether fit joins a single last row to the batch before it.
bool needs_two_rows(const nn::Model& model);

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
