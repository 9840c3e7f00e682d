#pragma once

#include <string>

#include "check/layer_trial.h"

namespace reel::checks {

/// A problem, and the checks that it goes through. Each throws an Error that says what is wrong,
/// for which operand, and under which conditions.
class LayerCase {
 public:
  /// `finest` is float64, unless the layer takes only float32.
  LayerCase(Problem problem, DType finest);

  void check_memory(Device device) const;
  void check_gradients() const;
  void check_dtypes_and_simd() const;
  void check_layouts(Device device) const;
  void check_accumulation(Device device) const;
  void check_thread_counts() const;
  /// Against the CPU, and against itself.
  void check_gpu(Device gpu) const;

 private:
  std::vector<DType> dtypes() const;
  Outcome run(const Trial& trial) const { return run(problem_, trial); }
  static Outcome run(const Problem& problem, const Trial& trial);
  double slope_along(const std::string& name, const std::vector<double>& direction,
                     double step) const;

  Problem problem_;
  DType finest_;
  Outcome expected_;  // on the CPU, in the finest dtype, with packed operands
};

}  // namespace reel::checks
