#pragma once

#include <cstdint>

#include "reel/nn/model.h"
#include "reel/train/checkpoint.h"

namespace reel {

/// An exponential moving average of the parameters that are trained, and of batch norm's
/// statistics.
class WeightAverage {
 public:
  WeightAverage(const nn::Model& model, double decay);

  /// After step number `step`, from 1.
  void update(std::int64_t step);
  /// Exchanges the average with the model's weights, which stay at their addresses.
  void swap();

  const Tensors& weights() const { return average_; }

 private:
  Tensors own_, average_;
  double decay_;
};

}  // namespace reel
