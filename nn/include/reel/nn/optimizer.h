// Optimizers, with PyTorch's defaults and update rules.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "reel/autograd/var.h"
#include "reel/nn/schedule.h"

namespace reel::nn {

struct UpdateRule;

/// Updates groups of parameters, each of one device and dtype and in one launch. Its state appears
/// at the first step, on the device where the parameters are then. PyTorch: torch.optim.Optimizer
class Optimizer {
 public:
  /// For a rule of your own; see <reel/nn/update_rule.h>.
  Optimizer(std::vector<Parameter> parameters, UpdateRule rule, double lr);
  Optimizer(Optimizer&&) noexcept;
  Optimizer& operator=(Optimizer&&) noexcept;
  ~Optimizer();

  /// Takes over another optimizer's parameters, which keep its rule and options. Their rate stays
  /// in proportion to this one's, whatever the schedule or set_lr() does. Call it before any step.
  void add_group(Optimizer other);

  /// Updates each parameter that has a gradient, and clears that gradient.
  void step();
  void zero_grad();
  /// As they were given, group after group.
  const std::vector<Parameter>& parameters() const;

  /// The schedule starts at the next step.
  void set_schedule(const Schedule& schedule);
  /// The rate that the schedule starts from: at first the options' `lr`.
  double base_lr() const;
  /// Changes the base rate.
  void set_lr(double lr);
  /// The rate of the next step, schedule included.
  double lr() const;
  /// Calls of step() so far.
  std::int64_t steps() const;

  /// All that changes in training: the base rate, the counts of steps, and moments such as
  /// "0.exp_avg" for the parameters that have been updated. They are not copies. Those of
  /// later groups start with "group1." and so on, here and in settings().
  std::map<std::string, Tensor> state_dict() const;
  /// Copies a state in, from any device. Set the same schedule first. If the state is of another
  /// optimizer or other parameters, it is an error that says how, and nothing changes.
  void load_state_dict(const std::map<std::string, Tensor>& state);
  /// The update rule, its options, the base rate and the schedule, by name, to compare or to log.
  std::map<std::string, std::string> settings() const;

 protected:
  /// Takes the place of a rule without momentum, if the schedule gives it one.
  void set_rule_with_momentum(UpdateRule rule);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// These only construct: each may be moved into a plain Optimizer.

/// As torch.optim.SGD's.
struct SgdOptions {
  double lr = 1e-3;
  double momentum = 0;
  double weight_decay = 0;
  bool nesterov = false;
};
/// Stochastic gradient descent, perhaps with momentum. PyTorch: torch.optim.SGD
struct Sgd : Optimizer {
  explicit Sgd(std::vector<Parameter> parameters, SgdOptions options = {});
};

/// As torch.optim.Adam's.
struct AdamOptions {
  double lr = 1e-3;
  std::array<double, 2> betas = {0.9, 0.999};
  double eps = 1e-8;
  double weight_decay = 0;
};
/// Adam, whose weight decay is added to the gradient. PyTorch: torch.optim.*
struct Adam : Optimizer {
  explicit Adam(std::vector<Parameter> parameters, AdamOptions options = {});
};

/// As torch.optim.AdamW's.
struct AdamWOptions {
  double lr = 1e-3;
  std::array<double, 2> betas = {0.9, 0.999};
  double eps = 1e-8;
  double weight_decay = 1e-2;
};
/// Adam, whose weight decay shrinks the weights directly. PyTorch: torch.optim.*
struct AdamW : Optimizer {
  explicit AdamW(std::vector<Parameter> parameters, AdamWOptions options = {});
};

/// As torch.optim.RMSprop's.
struct RmspropOptions {
  double lr = 1e-2;
  double alpha = 0.99;
  double eps = 1e-8;
  double weight_decay = 0;
  double momentum = 0;
};
/// Divides each gradient by the root of its running mean square. PyTorch: torch.optim.RMSprop
struct Rmsprop : Optimizer {
  explicit Rmsprop(std::vector<Parameter> parameters, RmspropOptions options = {});
};

}  // namespace reel::nn
