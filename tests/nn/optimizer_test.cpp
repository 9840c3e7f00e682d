#include "reel/nn/optimizer.h"

#include <cmath>
#include <numbers>

#include "reel/autograd/functional.h"
#include "reel/autograd/tape.h"
#include "reel/core/context.h"
#include "reel/nn/description.h"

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
    for (std::size_t p = 0; p < (step % 3 == 0 ? 2 : 3); ++p) {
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

void expect_schedule(Schedule schedule, std::vector<double> factors) {
  for (double& factor : factors) factor *= 0.1;
  const auto make = [&](const Parameters& all) {
    Optimizer optimizer = nn::AdamW(all, {.lr = 0.1, .weight_decay = 0.5});
    optimizer.set_schedule(schedule);
    return optimizer;
  };
  expect_steps(make, adam({}, 0.5), factors);
}

TEST(Optimizer, FollowsItsSchedule) {
  using enum Schedule::Decay;
  const double half_root = std::numbers::sqrt2 / 4;
  expect_schedule({.warmup_steps = 4}, {0.25, 0.5, 0.75, 1, 1, 1, 1, 1, 1, 1});
  expect_schedule({linear, 10}, {1, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1});
  expect_schedule({linear, 7, 2}, {0.5, 1, 1, 0.8, 0.6, 0.4, 0.2, 0, 0, 0});
  expect_schedule({cosine, 6, 2}, {0.5, 1, 1, 0.5 + half_root, 0.5, 0.5 - half_root, 0, 0, 0, 0});
  expect_schedule({cosine, 2, 2}, {0.5, 1, 0});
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
  EXPECT_THAT([&] { nn::Sgd({x}).set_schedule({Schedule::Decay::linear, 5, 6}); },
              fails_with("6", "5"));
  EXPECT_THAT([&] { nn::Sgd({x}).set_schedule({Schedule::Decay::cosine}); },
              fails_with("schedule"));
  EXPECT_THAT([&] { nn::Sgd({x, Parameter(counting<double>({1}))}).step(); },
              fails_with("float32", "float64"));
}

/// A small network with every kind of layer, which learns one batch by heart.
class Training {
 public:
  explicit Training(Device device = {})
      : model_(nn::build_model({"conv(16, padding=1) batchnorm relu "
                                "residual[conv(16, padding=1) relu conv(16, 1)] maxpool(2) "
                                "flatten linear(70) relu linear(4)",
                                {3, 8, 8}},
                               {.device = device})),
        optimizer_(model_.parameters()),
        images_(noise({48, 3, 8, 8}, {.device = device})),
        labels_(cast(uniform({48}, 0, 3.99, RandomStream(1), {.device = device}), DType::int64)) {}

  Var step() {
    Tape tape;
    const Var loss = cross_entropy(model_(images_), labels_);
    tape.backward(loss);
    optimizer_.step();
    return loss.value();
  }
  const nn::Model& model() const { return model_; }

 private:
  nn::Model model_;
  nn::Adam optimizer_;
  Tensor images_, labels_;
};

TEST(Training, LearnsWithTheSameBitsAtAnyThreadCount) {
  std::vector<StateValues> states;
  for (const int threads : {1, 2, 3}) {
    const Context context({.threads = threads});
    Training training;
    EXPECT_NEAR(training.step().item(), std::log(4), 0.2);
    for (int step = 0; step < 40; ++step) training.step();
    EXPECT_LT(training.step().item(), 0.3);
    states.push_back(state_of(training.model()));
  }
  EXPECT_TRUE(states[1] == states[0]);
  EXPECT_TRUE(states[2] == states[0]);
}

TEST(Training, WarmStepTakesNoMemoryFromTheSystem) {
  Context context;
  Training training;
  training.step();
  training.step();  // the first with the optimizer's state beside the activations
  const MemoryUse warm = context.memory();
  for (int step = 0; step < 3; ++step) training.step();
  EXPECT_EQ(context.memory().system_allocations, warm.system_allocations);
  EXPECT_EQ(context.memory().live, warm.live);
}

TEST(Training, DryRunPredictsThePeakToTheByte) {
  const auto peak_on = [](Device device, ContextOptions options) {
    Context context(options);
    Training training(device);
    for (int step = 0; step < 2; ++step) training.step();
    return context.memory(device).peak;
  };
  for (const int threads : {1, 3}) {
    const std::int64_t predicted = peak_on(Device().dry_run(), {.threads = threads});
    EXPECT_EQ(peak_on({}, {.threads = threads, .memory_limit = predicted}), predicted);
    EXPECT_THROW(peak_on({}, {.threads = threads, .memory_limit = predicted - 1}), OutOfMemory);
  }
}

}  // namespace
}  // namespace reel::testing
