#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reel/autograd/var.h"
#include "reel/nn/update_rule.h"

namespace reel::nn {

using Tensors = std::map<std::string, Tensor>;

/// Parameters with one rule and one rate, and their state. The kernel reads the rate and the counts
/// from tensors, so that a captured step follows them.
class ParameterGroup {
 public:
  using Moments = std::array<Tensor, kernels::most_states>;
  /// A state that has been checked.
  struct Loaded {
    double lr;
    Tensor counts;
    std::int64_t steps, schedule_start;
    std::vector<Moments> moments;
  };

  ParameterGroup(std::vector<Parameter> parameters, UpdateRule rule, double lr);

  void step();
  void set_lr(double lr);
  double lr() const { return lr_; }
  /// curve.start is the count of steps so far.
  void set_curve(const kernels::RateCurve& curve);
  const kernels::RateCurve& curve() const { return curve_; }

  void save(const std::string& prefix, Tensors& state);
  /// Removes its entries from `state`, and changes nothing else.
  Loaded check(const std::string& prefix, Tensors& state);
  void load(const Loaded& loaded);

  std::vector<Parameter> parameters;
  UpdateRule rule;
  std::optional<UpdateRule> rule_with_momentum;
  /// Its rate over the first group's.
  double share = 1;

 private:
  const UpdateRule& current_rule() const;
  Device settle();

  double lr_;
  kernels::RateCurve curve_;
  Tensor rate_, counts_;
  std::vector<Moments> moments_;
};

}  // namespace reel::nn
