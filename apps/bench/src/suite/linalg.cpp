// Whole ops, as a program calls them. compare_ops.py times the same in PyTorch.
#include "reel/autograd/linalg.h"

#include <array>
#include <cmath>

#include <fmt/format.h>

#include "reel/autograd/functional.h"
#include "reel/autograd/tape.h"
#include "reel/kernels/random_tensors.h"
#include "reel/kernels/tensors.h"

#include "suite/suite.h"

namespace reel::bench {
namespace {

/// 1-1000-1000-1, with sigmoids between the layers and a squared error on 200 points.
class SigmoidNetwork {
 public:
  static constexpr std::int64_t points = 200;
  static constexpr std::array<std::int64_t, 4> widths{1, 1000, 1000, 1};
  static constexpr double forward_flops = 2.0 * points * (1000 + 1000 * 1000 + 1000);

  explicit SigmoidNetwork(const Bench& bench)
      : x_(bench.random({points, 1})), target_(bench.random({points, 1})) {
    for (int i = 0; i < layers; ++i) {
      const double bound = 1 / std::sqrt(double(widths[i]));
      const auto initial = [&](const Shape& shape) {
        return Parameter(
            uniform(shape, -bound, bound, RandomStream(i), {.device = bench.device()}));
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
  Tensor x_, target_;
};

void network_forward(Bench& bench) {
  const SigmoidNetwork network(bench);
  bench.measure({.flops = SigmoidNetwork::forward_flops}, [&] { network.loss(); });
}

void network_forward_backward(Bench& bench) {
  const SigmoidNetwork network(bench);
  bench.measure({.flops = 3 * SigmoidNetwork::forward_flops}, [&] {
    Tape tape;
    tape.backward(network.loss());
    network.zero_grad();
  });
}

/// On a symmetric positive definite matrix of n rows, which takes `cubes` times n^3 FLOP.
void register_factorisation(const char* name, DType dtype, double cubes, Var (*op)(const Var&)) {
  constexpr std::int64_t n = 1000;
  register_benchmark(fmt::format("factorise/{}/{}", name, n), [=](Bench& bench) {
    const Tensor root = cast(bench.random({n, n}), dtype);
    const Var a = matmul(root, root.transpose(0, 1)) / double(n) + eye(n, root.options());
    const double bytes = (dtype == DType::float32 ? 8.0 : 16.0) * n * n;
    bench.measure({cubes * std::pow(n, 3), bytes}, [&] { op(a); });
  });
}

Var solve_one(const Var& a) { return solve(a, select(a, 0, 0)); }

}  // namespace

void register_linalg() {
  register_benchmark("network_forward", network_forward);
  register_benchmark("network_forward_backward", network_forward_backward);
  for (const std::int64_t n : {100, 1000, 10000}) {
    register_benchmark(fmt::format("outer_product/{}", n), [n](Bench& bench) {
      const Tensor a = bench.random({n});
      bench.measure({1.0 * n * n, 4.0 * n * n}, [&] { outer(a, a); });
    });
  }
  register_factorisation("inverse", DType::float32, 2, inverse);
  register_factorisation("inverse64", DType::float64, 2, inverse);
  register_factorisation("solve", DType::float32, 2.0 / 3, solve_one);
  register_factorisation("cholesky", DType::float32, 1.0 / 3, cholesky);
}

}  // namespace reel::bench
