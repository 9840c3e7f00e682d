// Whole ops, as a program calls them. compare_ops.py times the same in PyTorch.
#include "reel/autograd/linalg.h"

#include <array>
#include <cmath>

#include "reel/autograd/functional.h"
#include "reel/autograd/tape.h"
#include "reel/kernels/random_tensors.h"
#include "reel/kernels/tensors.h"

#include "harness.h"

namespace reel::bench {
namespace {

using benchmark::State;

/// 1-1000-1000-1, with sigmoids between the layers and a squared error on 200 points.
class SigmoidNetwork {
 public:
  static constexpr std::int64_t points = 200;
  static constexpr std::array<std::int64_t, 4> widths{1, 1000, 1000, 1};
  static constexpr double forward_flops = 2.0 * points * (1000 + 1000 * 1000 + 1000);

  SigmoidNetwork() {
    for (int i = 0; i < layers; ++i) {
      const double bound = 1 / std::sqrt(double(widths[i]));
      const auto initial = [&](const Shape& shape) {
        return Parameter(uniform(shape, -bound, bound, RandomStream(i), {.device = device()}));
      };
      weights_[i] = initial({widths[i + 1], widths[i]});
      biases_[i] = initial({widths[i + 1]});
    }
  }

  Var loss() const {
    Var h = x_;
    for (int i = 0; i < layers; ++i) {
      h = linear(h, weights_[i], biases_[i],
                 {i + 1 < layers ? Activation::sigmoid : Activation::none});
    }
    return mse_loss(h, target_);
  }

  void zero_grad() const {
    for (const Parameter& weight : weights_) weight.zero_grad();
    for (const Parameter& bias : biases_) bias.zero_grad();
  }

 private:
  static constexpr int layers = 3;
  std::array<Parameter, layers> weights_, biases_;
  Tensor x_ = random_tensor({points, 1});
  Tensor target_ = random_tensor({points, 1});
};

void network_forward(State& state) {
  const SigmoidNetwork network;
  measure(state, {.flops = SigmoidNetwork::forward_flops}, [&] { network.loss(); });
}

void network_forward_backward(State& state) {
  const SigmoidNetwork network;
  measure(state, {.flops = 3 * SigmoidNetwork::forward_flops}, [&] {
    Tape tape;
    tape.backward(network.loss());
    network.zero_grad();
  });
}

BENCHMARK(network_forward)->UseRealTime();
BENCHMARK(network_forward_backward)->UseRealTime();

void outer_product(State& state) {
  const Tensor a = random_tensor({state.range(0)});
  const Tensor b = random_tensor({state.range(0)});
  measure(state, {.bytes = 4.0 * a.numel() * b.numel()}, [&] { outer(a, b); });
}
BENCHMARK(outer_product)->Arg(100)->Arg(1000)->Arg(10000)->UseRealTime();

/// On a symmetric positive definite matrix of n rows, which takes `cubes` times n^3 FLOP.
void factorise(State& state, DType dtype, double cubes, Var (*op)(const Var&)) {
  const std::int64_t n = state.range(0);
  const Tensor root = cast(random_tensor({n, n}), dtype);
  const Var a = matmul(root, root.transpose(0, 1)) / double(n) + eye(n, root.options());
  measure(state, {.flops = cubes * std::pow(n, 3)}, [&] { op(a); });
}

Var solve_one(const Var& a) { return solve(a, select(a, 0, 0)); }

#define REEL_FACTORISE(name, dtype, cubes, op) \
  BENCHMARK_CAPTURE(factorise, name, DType::dtype, cubes, op)->Arg(1000)->UseRealTime()

REEL_FACTORISE(inverse, float32, 2, inverse);
REEL_FACTORISE(inverse64, float64, 2, inverse);
REEL_FACTORISE(solve, float32, 2.0 / 3, solve_one);
REEL_FACTORISE(cholesky, float32, 1.0 / 3, cholesky);

}  // namespace
}  // namespace reel::bench
