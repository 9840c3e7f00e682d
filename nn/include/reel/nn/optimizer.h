// Optimizers, with PyTorch's defaults and update rules.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "reel/autograd/var.h"
#include "reel/kernels/schedule.h"

namespace reel::nn {

/// Updates parameters of one device and dtype, all in one launch. Its state appears at the first
/// step, on the device where the parameters are then.
class Optimizer {
 public:
  Optimizer(Optimizer&&) noexcept;
  Optimizer& operator=(Optimizer&&) noexcept;
  ~Optimizer();

  /// Updates each parameter that has a gradient, and clears that gradient.
  void step();
  void zero_grad();

  void set_schedule(Schedule schedule);
  /// The rate of the next step, schedule included.
  double lr() const;
  /// Calls of step() so far.
  std::int64_t steps() const;

 protected:
  struct State;
  explicit Optimizer(std::unique_ptr<State> state);

 private:
  std::unique_ptr<State> state_;
};

// These only construct: each may be moved into a plain Optimizer.

struct SgdOptions {
  double lr = 1e-3;
  double momentum = 0;
  double weight_decay = 0;
  bool nesterov = false;
};
struct Sgd : Optimizer {
  explicit Sgd(std::vector<Parameter> parameters, SgdOptions options = {});
};

struct AdamOptions {
  double lr = 1e-3;
  std::array<double, 2> betas = {0.9, 0.999};
  double eps = 1e-8;
  double weight_decay = 0;
};
struct Adam : Optimizer {
  explicit Adam(std::vector<Parameter> parameters, AdamOptions options = {});
};

struct AdamWOptions {
  double lr = 1e-3;
  std::array<double, 2> betas = {0.9, 0.999};
  double eps = 1e-8;
  double weight_decay = 1e-2;
};
struct AdamW : Optimizer {
  explicit AdamW(std::vector<Parameter> parameters, AdamWOptions options = {});
};

struct RmspropOptions {
  double lr = 1e-2;
  double alpha = 0.99;
  double eps = 1e-8;
  double weight_decay = 0;
  double momentum = 0;
};
struct Rmsprop : Optimizer {
  explicit Rmsprop(std::vector<Parameter> parameters, RmspropOptions options = {});
};

}  // namespace reel::nn
