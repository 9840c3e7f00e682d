// What a user's op can do through record, with the public headers alone.
#include <gmock/gmock.h>

#include "reel/autograd/functional.h"
#include "reel/autograd/ops.h"
#include "reel/autograd/tape.h"
#include "reel/core/visit_dtype.h"
#include "reel/kernels/tensors.h"

#include "support/errors.h"

namespace reel::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::Optional;

Tensor zeroed_where_zero(const Tensor& gradient, const Tensor& y) {
  return where(Var(y) > 0, gradient, 0.0).value();
}

// Three times its input. After a ReLU, it masks the gradient itself.
Var tripled(const Var& x) {
  const Tensor mask = x.is_relu_output() ? x.value() : Tensor();
  return record(
      "tripled", (3 * Var(x.value())).value(), {x},
      [mask](const Tensor& dy, std::span<const Gradient> inputs) {
        const Tensor dx = (3 * Var(dy)).value();
        inputs[0].masked(mask.defined()).add(mask.defined() ? zeroed_where_zero(dx, mask) : dx);
      });
}

// relu(x - 1), which notes what is left for its backward function to do.
Var shifted_relu(const Var& x, Activation& left) {
  return record({"shifted_relu", {{"shift", 1.0}}, Activation::relu},
                relu(Var(x.value()) - 1).value(), {x},
                [&left](OutputGradient& dy, std::span<const Gradient> inputs) {
                  left = dy.activation;
                  inputs[0].add(dy.through_activation());
                });
}

std::vector<float> gradient_of(const std::function<Var(const Var&)>& function) {
  const Parameter x(Tensor::from(std::vector<float>{-1, 0.5, 2, 4}));
  Tape tape;
  tape.backward(sum(function(x)));
  return x.grad().to_vector();
}

TEST(UserOp, SparesAReluItsPassOnlyIfAllReadersMask) {
  Activation left = Activation::sigmoid;
  EXPECT_THAT(gradient_of([&](const Var& x) { return tripled(shifted_relu(x, left)); }),
              ElementsAre(0, 0, 3, 3));
  EXPECT_EQ(left, Activation::none);

  const auto with_plain_reader = [&](bool comes_first) {
    return gradient_of([&](const Var& x) {
      const Var y = shifted_relu(x, left);
      const Var first = comes_first ? 2 * y : tripled(y);
      return first + (comes_first ? tripled(y) : 2 * y);
    });
  };
  for (const bool comes_first : {false, true}) {
    EXPECT_THAT(with_plain_reader(comes_first), ElementsAre(0, 0, 5, 5));
    EXPECT_EQ(left, Activation::relu);
  }
}

TEST(UserOp, FusesWithBuiltInOpsOnEitherSide) {
  EXPECT_THAT(gradient_of([](const Var& x) { return tripled(relu(x)); }), ElementsAre(0, 3, 3, 3));
  Activation left = Activation::sigmoid;
  const auto pooled = [&](const Var& x) {
    return max_pool1d(shifted_relu(reshape(x, {1, 1, 4}), left), 2);
  };
  EXPECT_THAT(gradient_of(pooled), ElementsAre(0, 0, 0, 1));
  EXPECT_EQ(left, Activation::none);
}

TEST(UserOp, MayNotMaskOnlyAPartOfItsGradient) {
  const auto careless = [](const Var& x) {
    const Var y = relu(x);
    return record("careless", y.value(), {y},
                  [](const Tensor& dy, std::span<const Gradient> inputs) {
                    inputs[0].masked().add(dy);
                    inputs[0].add(dy);
                  });
  };
  EXPECT_THAT([&] { gradient_of(careless); }, fails_with("after relu", "masked()"));
}

// x squared, x cubed, and whether x is positive.
Vars powers(const Var& x, int& passes) {
  const Var value = x.value();
  return record_outputs(
      "powers", {square(value).value(), pow(value, 3).value(), (value > 0).value()}, {x},
      [value, &passes](std::span<OutputGradient> dy, std::span<const Gradient> inputs) {
        ++passes;
        if (dy[0].value.defined()) inputs[0].add((2 * value * dy[0].value).value());
        if (dy[1].value.defined()) inputs[0].add((3 * square(value) * dy[1].value).value());
      });
}

TEST(UserOp, HasSeveralOutputsAndOneBackwardPass) {
  int passes = 0;
  const auto both = [&](const Var& x) {
    const Vars y = powers(x, passes);
    return where(y[2], y[0] + y[1], y[0]);
  };
  EXPECT_THAT(gradient_of(both), ElementsAre(-2, 1.75, 16, 56));
  EXPECT_THAT(gradient_of([&](const Var& x) { return powers(x, passes)[1]; }),
              ElementsAre(3, 0.75, 12, 48));
  EXPECT_EQ(passes, 2);
}

TEST(UserOp, KnowsTheSeedOnlyWhileItIsUnchanged) {
  const auto seed_seen = [](const std::function<Var(const Var&)>& after) {
    std::optional<double> seed;
    const Var x = Parameter(ones({}));
    Tape tape;
    tape.backward(after(
        record("loss", ones({}), {x},
               [&](const OutputGradient& dy, std::span<const Gradient>) { seed = dy.seed; })));
    return seed;
  };
  EXPECT_THAT(seed_seen([](const Var& loss) { return loss; }), Optional(1));
  EXPECT_EQ(seed_seen([](const Var& loss) { return 2 * loss; }), std::nullopt);
  EXPECT_EQ(seed_seen([](const Var& loss) { return loss + loss; }), std::nullopt);
}

TEST(UserOp, CannotTakeIntegersForFloats) {
  EXPECT_THAT([] { visit_floating(DType::int64, [](auto) {}); }, fails_with("float32", "int64"));
}

}  // namespace
}  // namespace reel::testing
