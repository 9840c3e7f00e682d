#include "reel/nn/optimizer.h"

#include <cmath>
#include <numbers>

#include "reel/autograd/functional.h"
#include "reel/autograd/tape.h"
#include "reel/core/context.h"
#include "reel/nn/clip.h"

#include "models.h"
#include "support/errors.h"
#include "support/simd.h"
#include "support/tensors.h"

namespace reel::testing {
namespace {

using nn::Optimizer;
using Parameters = std::vector<Parameter>;
using MakeOptimizer = std::function<Optimizer(const Parameters&)>;

/// One weight and what an optimizer remembers about it.
struct Weight {
  double value;
  double first = 0;
  double second = 0;
  int updates = 0;  // the present one included
};
/// An update as PyTorch's documentation states it.
using Formula = std::function<void(Weight&, double gradient, double rate)>;

Formula sgd(nn::SgdOptions o) {
  return [=](Weight& w, double g, double rate) {
    g += o.weight_decay * w.value;
    w.first = w.updates == 1 ? g : o.momentum * w.first + g;
    w.value -= rate * (o.nesterov ? g + o.momentum * w.first : w.first);
  };
}

Formula adam(nn::AdamOptions o, double decoupled_decay = 0) {
  return [=](Weight& w, double g, double rate) {
    g += o.weight_decay * w.value;
    w.value -= rate * decoupled_decay * w.value;
    w.first = o.betas[0] * w.first + (1 - o.betas[0]) * g;
    w.second = o.betas[1] * w.second + (1 - o.betas[1]) * g * g;
    const double mean = w.first / (1 - std::pow(o.betas[0], w.updates));
    const double square = w.second / (1 - std::pow(o.betas[1], w.updates));
    w.value -= rate * mean / (std::sqrt(square) + o.eps);
  };
}

Formula rmsprop(nn::RmspropOptions o) {
  return [=](Weight& w, double g, double rate) {
    g += o.weight_decay * w.value;
    w.second = o.alpha * w.second + (1 - o.alpha) * g * g;
    w.first = o.momentum * w.first + g / (std::sqrt(w.second) + o.eps);
    w.value -= rate * w.first;
  };
}

void set_gradient(const Parameter& parameter, const Tensor& gradient) {
  Tape().backward(parameter, gradient);
}

/// Takes a step for each of `rates`. The last parameter has no gradient in every third step.
void expect_steps_in(DType dtype, const MakeOptimizer& make, const Formula& formula,
                     const std::vector<double>& rates) {
  const Parameters parameters = {Parameter(noise({67}, {dtype})),
                                 Parameter(noise({3, 2, 5}, {dtype}).permute({2, 0, 1})),
                                 Parameter(noise({}, {dtype}))};
  std::vector<std::vector<Weight>> expected;
  for (const Parameter& parameter : parameters) {
    expected.emplace_back();
    for (const double value : values_of(parameter.value())) expected.back().push_back({value});
  }

  Optimizer optimizer = make(parameters);
  for (std::size_t step = 0; step < rates.size(); ++step) {
    for (std::size_t p = 0; p < (step % 3 == 0 ? 2U : 3U); ++p) {
      const Tensor gradient =
          uniform(parameters[p].value().shape(), -2, 2, RandomStream(step) / p, {dtype});
      set_gradient(parameters[p], gradient);
      auto weight = expected[p].begin();
      for (const double g : values_of(gradient)) {
        ++weight->updates;
        formula(*weight++, g, rates[step]);
      }
    }
    EXPECT_NEAR(optimizer.lr(), rates[step], 1e-15) << "step " << step;
    optimizer.step();
  }

  EXPECT_EQ(optimizer.steps(), rates.size());
  for (std::size_t p = 0; p < parameters.size(); ++p) {
    std::vector<double> values;
    for (const Weight& weight : expected[p]) values.push_back(weight.value);
    EXPECT_THAT(values_of(parameters[p].value()),
                are(values, dtype == DType::float32 ? 2e-6 : 1e-13));
  }
}

void expect_steps(const MakeOptimizer& make, const Formula& formula,
                  const std::vector<double>& rates) {
  for_each_target(Device::cpu(), [&] {
    expect_steps_in(DType::float32, make, formula, rates);
    expect_steps_in(DType::float64, make, formula, rates);
  });
}

template <class Kind, class Options>
void expect_ten_steps(Options options, const Formula& formula) {
  expect_steps([&](const Parameters& all) -> Optimizer { return Kind(all, options); }, formula,
               std::vector(10, options.lr));
}

TEST(Optimizer, Sgd) {
  using Options = nn::SgdOptions;
  for (const Options& options :
       {Options{}, Options{0.1, 0, 0.2}, Options{0.05, 0.9, 0.1}, Options{0.05, 0.8, 0.1, true}}) {
    expect_ten_steps<nn::Sgd>(options, sgd(options));
  }
}

TEST(Optimizer, Adam) {
  expect_ten_steps<nn::Adam>(nn::AdamOptions{}, adam({1e-3, {0.9, 0.999}, 1e-8, 0}));
  for (const auto& options :
       {nn::AdamOptions{0.05, {0.7, 0.8}, 0.1, 0.2}, nn::AdamOptions{0.05, {0, 0}}}) {
    expect_ten_steps<nn::Adam>(options, adam(options));
  }
}

TEST(Optimizer, AdamW) {
  expect_ten_steps<nn::AdamW>(nn::AdamWOptions{}, adam({1e-3, {0.9, 0.999}, 1e-8}, 1e-2));
  expect_ten_steps<nn::AdamW>(nn::AdamWOptions{0.05, {0.7, 0.8}, 0.1, 0.3},
                              adam({0.05, {0.7, 0.8}, 0.1}, 0.3));
}

TEST(Optimizer, Rmsprop) {
  expect_ten_steps<nn::Rmsprop>(nn::RmspropOptions{}, rmsprop({1e-2, 0.99, 1e-8}));
  const nn::RmspropOptions options = {
      .alpha = 0.8, .eps = 0.1, .weight_decay = 0.2, .momentum = 0.7};
  expect_ten_steps<nn::Rmsprop>(options, rmsprop(options));
}

void expect_schedule(const nn::Schedule& schedule, std::vector<double> factors) {
  for (double& factor : factors) factor *= 0.1;
  const auto make = [&](const Parameters& all) {
    Optimizer optimizer = nn::AdamW(all, {.lr = 0.1, .weight_decay = 0.5});
    optimizer.set_schedule(schedule);
    return optimizer;
  };
  expect_steps(make, adam({}, 0.5), factors);
}

TEST(Optimizer, FollowsItsSchedule) {
  const double half_root = std::numbers::sqrt2 / 4;
  expect_schedule(nn::ConstantLr{4}, {0.25, 0.5, 0.75, 1, 1, 1, 1, 1, 1, 1});
  expect_schedule(nn::LinearLr{10}, {1, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1});
  expect_schedule(nn::LinearLr{7, 0, 2}, {0.5, 1, 1, 0.8, 0.6, 0.4, 0.2, 0, 0, 0});
  expect_schedule(nn::CosineLr{6, 0, 2},
                  {0.5, 1, 1, 0.5 + half_root, 0.5, 0.5 - half_root, 0, 0, 0, 0});
  expect_schedule(nn::CosineLr{2, 0, 2}, {0.5, 1, 0});
  expect_schedule(nn::LinearLr{2, 0.02}, {1, 0.6, 0.2, 0.2});
  expect_schedule(nn::StepLr{3, 0.5, 2}, {0.5, 1, 1, 0.5, 0.5, 0.5, 0.25});
}

TEST(Clipping, ByNormAndByValue) {
  const Parameters all = {Parameter(zeros({2})), Parameter(zeros({5})), Parameter(zeros({1}))};
  set_gradient(all[0], floats({3, -4}));
  set_gradient(all[2], floats({12}));
  EXPECT_EQ(nn::clip_grad_norm(all, 14).item(), 13);
  EXPECT_THAT(values_of(all[0].grad()), are({3, -4}));
  nn::clip_grad_norm(all, 6.5);
  EXPECT_THAT(values_of(all[0].grad()), are({1.5, -2}, 1e-6));
  EXPECT_THAT(values_of(all[2].grad()), are({6}, 1e-6));

  set_gradient(all[1], floats({-INFINITY, -0.5, NAN, 2, 1}));
  nn::clip_grad_value(all, 1);
  EXPECT_THAT(values_of(all[1].grad()), are({-1, -0.5, NAN, 1, 1}));

  EXPECT_EQ(nn::clip_grad_norm({}, 1).item(), 0);
  EXPECT_THAT([&] { nn::clip_grad_norm(all, -1); }, fails_with("clip_grad_norm", "-1"));
  EXPECT_THAT([&] { nn::clip_grad_norm({all[0], all[0]}, 1); }, fails_with("twice"));
  EXPECT_THAT([&] { nn::clip_grad_value({all[0], Parameter(counting<double>({1}))}, 1); },
              fails_with("float32", "float64"));
}

TEST(Clipping, TheNormDoesNotOverflowOrDependOnThreads) {
  Parameters all;
  double squares = 0;
  for (const std::int64_t size : {5, 150'001, 0, 65'536, 17}) {
    const Tensor gradient = uniform({size}, -1e30, 1e30, RandomStream(size));
    for (const double value : values_of(gradient)) squares += value * value;
    set_gradient(all.emplace_back(zeros({size})), gradient);
  }
  const auto norm_with = [&](int threads) {
    const Context context({.threads = threads});
    return nn::clip_grad_norm(all, INFINITY).item<double>();
  };
  for_each_target(Device::cpu(), [&] {
    EXPECT_NEAR(norm_with(1) / std::sqrt(squares), 1, 1e-13);
    EXPECT_EQ(norm_with(1), norm_with(3));
  });
  nn::clip_grad_norm(all, 2);
  EXPECT_NEAR(norm_with(1), 2, 1e-6);
}

TEST(Optimizer, UsesEachGradientOnce) {
  const Parameter x(floats({10}));
  nn::Sgd optimizer({x}, {.lr = 1, .weight_decay = 0.5});
  set_gradient(x, floats({1}));
  set_gradient(x, floats({2}));
  optimizer.step();
  optimizer.step();
  set_gradient(x, floats({100}));
  optimizer.zero_grad();
  optimizer.step();
  EXPECT_EQ(x.value().item(), 2);
}

TEST(Optimizer, StepBetweenForwardAndBackwardIsAnError) {
  const Parameter x(floats({3}));
  nn::Sgd optimizer({x});
  set_gradient(x, floats({1}));
  Tape tape;
  const Var loss = x * x;
  optimizer.step();
  EXPECT_THAT([&] { tape.backward(loss); }, fails_with("mul", "step()"));
}

TEST(Optimizer, ExplainsBadSettings) {
  const Parameter x(floats({3}));
  EXPECT_THAT([&] { return nn::Sgd({x}, {.lr = -1}); }, fails_with("lr", "-1"));
  EXPECT_THAT([&] { return nn::Sgd({x}, {.lr = NAN}); }, fails_with("lr", "nan"));
  EXPECT_THAT([&] { return nn::Sgd({x}, {.nesterov = true}); }, fails_with("nesterov", "momentum"));
  EXPECT_THAT([&] { return nn::Adam({x}, {.betas = {0.9, 1}}); }, fails_with("beta2", "below 1"));
  EXPECT_THAT([&] { return nn::AdamW({x}, {.weight_decay = -1}); }, fails_with("weight_decay"));
  EXPECT_THAT([&] { return nn::Rmsprop({x}, {.alpha = 2}); }, fails_with("alpha", "2"));
  EXPECT_THAT([&] { return nn::Sgd({x, x}); }, fails_with("twice"));
  EXPECT_THAT([&] { return nn::Sgd({x, Parameter()}); }, fails_with("undefined"));
  EXPECT_THAT([&] { nn::Sgd({x}).set_schedule(nn::LinearLr{5, 0, 6}); }, fails_with("6", "5"));
  EXPECT_THAT([&] { nn::Sgd({x}).set_schedule(nn::CosineLr{}); }, fails_with("schedule"));
  EXPECT_THAT([&] { nn::Sgd({x, Parameter(counting<double>({1}))}).step(); },
              fails_with("float32", "float64"));
}

}  // namespace
}  // namespace reel::testing
