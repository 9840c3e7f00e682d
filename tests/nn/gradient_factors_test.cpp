// A large layer's weights are updated from the factors of their gradient, unless it is asked for.
#include <optional>

#include <gtest/gtest.h>

#include "reel/autograd/functional.h"
#include "reel/autograd/tape.h"
#include "reel/kernels/random_tensors.h"
#include "reel/kernels/tensors.h"
#include "reel/nn/optimizer.h"

#include "support/bf16.h"

namespace reel::testing {
namespace {

constexpr std::int64_t inputs = 1301, outputs = 803;

struct TwoSteps {
  std::int64_t rows = 33;
  bool has_zeros = false, is_transposed = false, takes_adam = true;
  int passes = 1;
  std::function<void(const Parameter& weight, const Tensor& x)> after_backward = {};

  std::vector<float> weights() const {
    const Parameter weight(normal(is_transposed ? Shape{inputs, outputs} : Shape{outputs, inputs},
                                  0, 0.03, RandomStream(0)));
    nn::Optimizer optimizer =
        takes_adam ? nn::Optimizer(nn::Adam({weight})) : nn::Sgd({weight}, {.lr = 0.1});
    for (int step = 0; step < 2; ++step) {
      for (int pass = 0; pass < passes; ++pass) {
        const Tensor noise =
            normal({rows, inputs}, has_zeros ? -1.5 : 0, 1, RandomStream(1) / step / pass);
        const Tensor x = has_zeros ? relu(noise).value() : noise;
        Tape tape;
        tape.backward(mean(square(linear(x, weight, {}, {.transposed = is_transposed}))));
        if (after_backward) after_backward(weight, x);
      }
      optimizer.step();
    }
    return weight.value().to_vector();
  }
};

void ask_for_gradient(const Parameter& weight, const Tensor& /*x*/) {
  EXPECT_TRUE(weight.grad().defined());
}

TEST(GradientFactors, GiveTheBitsOfAWholeGradient) {
  for (const bool rounds : {false, true}) {
    std::optional<InBf16> rounding;
    if (rounds) rounding.emplace();
    for (TwoSteps training : {TwoSteps{},
                              {.rows = 1, .takes_adam = false},
                              {.rows = 300, .is_transposed = true},
                              {.rows = 100, .has_zeros = true},
                              {.passes = 2}}) {
      const std::vector<float> from_factors = training.weights();
      training.after_backward = ask_for_gradient;
      EXPECT_TRUE(training.weights() == from_factors) << training.rows << " rows; bf16 " << rounds;
    }
  }
}

TEST(GradientFactors, DoNotFollowABatchThatIsOverwritten) {
  const TwoSteps overwriting{
      .after_backward = [](const Parameter&, const Tensor& x) { fill(x, 7); }};
  EXPECT_TRUE(overwriting.weights() == TwoSteps().weights());
}

TEST(GradientFactors, AreNotKeptForAnInputWithABatchOfMatrices) {
  const Parameter x(ones({8, 256, 256}));
  Tape tape;
  tape.backward(sum(linear(x, full({10, 256}, 0.5))));
  EXPECT_TRUE(x.grad().to_vector() == std::vector<float>(x.value().numel(), 5));
}

TEST(GradientFactors, GoWithZeroGrad) {
  const TwoSteps clearing{
      .after_backward = [](const Parameter& weight, const Tensor&) { weight.zero_grad(); }};
  EXPECT_TRUE(clearing.weights() == TwoSteps{.passes = 0}.weights());
}

TEST(GradientFactors, SpareTheMemoryOfTheGradient) {
  const auto peak_of = [](const TwoSteps& training) {
    Context context({.threads = 1});
    EXPECT_FALSE(training.weights().empty());
    return context.memory().peak;
  };
  EXPECT_LT(peak_of({}), peak_of({.after_backward = ask_for_gradient}) - 3 * inputs * outputs);
}

}  // namespace
}  // namespace reel::testing
