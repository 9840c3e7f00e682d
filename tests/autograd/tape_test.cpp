#include "reel/autograd/tape.h"

#include <thread>

#include "reel/autograd/functional.h"
#include "reel/autograd/gradcheck.h"
#include "reel/autograd/linalg.h"
#include "reel/core/context.h"
#include "reel/kernels/elementwise.h"
#include "reel/kernels/tensors.h"

#include "support/errors.h"
#include "support/kernel_counts.h"
#include "support/tensors.h"

namespace reel::testing {
namespace {

using Gradients = std::span<const Gradient>;
using Vars = std::vector<Var>;

/// A user's op. Its gradient is right if `factor` is 3.
Var cube(const Var& x, double factor = 3) {
  const Var value = x.value();
  return record("cube", (value * value * value).value(), {x},
                [value, factor](const Tensor& dy, Gradients inputs) {
                  inputs[0].add((factor * value * value * dy).value());
                });
}

/// Passes `x` on, and calls `observe` when the backward pass comes by.
Var watch(const Var& x, const std::function<void()>& observe) {
  return record("watch", x.value(), {x}, [observe](const Tensor& dy, Gradients inputs) {
    observe();
    inputs[0].add(dy);
  });
}

void differentiate(const std::function<Var()>& function) {
  Tape tape;
  tape.backward(sum(function()));
}

class Taping : public ::testing::Test {
 protected:
  Context context;
  Parameter x{floats({1, 2})};
};

TEST_F(Taping, RecordsOnlyWhatDependsOnAParameterUnderATape) {
  EXPECT_FALSE((x * 2).requires_grad());
  const Tape tape;
  EXPECT_TRUE((x * 2).requires_grad());
  EXPECT_FALSE((x.value() * 2).requires_grad());
  std::jthread([&] { EXPECT_FALSE((x * 2).requires_grad()); }).join();
}

TEST_F(Taping, NoGradMakesConstantsAndNests) {
  differentiate([&] {
    Var constant;
    {
      const NoGrad outer;
      {
        const NoGrad inner;
      }
      constant = x * 10;
    }
    return constant * x;
  });
  EXPECT_THAT(values_of(x.grad()), are({10, 20}));
}

TEST_F(Taping, TapesMayStartAndEndUnderNoGrad) {
  auto tape = std::make_unique<Tape>();
  {
    const NoGrad no_grad;
    tape.reset();
    differentiate([&] { return x * 3; });
  }
  EXPECT_FALSE((x * 2).requires_grad());
  EXPECT_THAT(values_of(x.grad()), are({3, 3}));
}

TEST_F(Taping, InnerTapeLeavesTheOuterOneAlone) {
  const Parameter other(floats({5}));
  differentiate([&] {
    const Var square = x * x;
    differentiate([&] { return other * other; });
    return square * 3;
  });
  EXPECT_THAT(values_of(x.grad()), are({6, 12}));
  EXPECT_THAT(values_of(other.grad()), are({10}));
}

TEST_F(Taping, FinishedTapeRecordsNoMore) {
  Tape tape;
  const Var loss = sum(x);
  tape.backward(loss);
  EXPECT_FALSE((loss * 2).requires_grad());
  EXPECT_THAT([&] { tape.backward(loss); }, fails_with("backward", "finished"));
  EXPECT_THAT(values_of(x.grad()), are({1, 1}));
}

TEST_F(Taping, VarOfAnotherTapeIsAnErrorButKeepsItsValue) {
  Var old;
  differentiate([&] { return old = sum(x * x); });
  x.zero_grad();
  Tape tape;
  EXPECT_THAT([&] { return old * x; }, fails_with("mul", "another tape", "value()"));
  EXPECT_THAT([&] { tape.backward(old); }, fails_with("backward", "another tape"));
  tape.backward(sum(old.value() * x));
  EXPECT_THAT(values_of(x.grad()), are({5, 5}));
}

TEST_F(Taping, RefusedBackwardLeavesTheTapeUsable) {
  Tape tape;
  const Var y = x * 3;
  EXPECT_THAT([&] { tape.backward(y); }, fails_with("one element", "[2]"));
  EXPECT_THAT([&] { tape.backward(Var()); }, fails_with("undefined"));
  EXPECT_THAT([&] { tape.backward(sum(x.value())); }, fails_with("no parameter"));
  EXPECT_THAT([&] { tape.backward(y, ones({3, 2})); }, fails_with("[2]", "[3, 2]"));
  EXPECT_THAT([&] { tape.backward(y, ones({2}, {DType::float64})); }, fails_with("float64"));
  EXPECT_THAT([&] { tape.backward(y, ones({2}).to(Device().dry_run())); }, fails_with("dry run"));
  tape.backward(y, floats({1, 10}));
  EXPECT_THAT(values_of(x.grad()), are({3, 30}));
}

TEST_F(Taping, SkipsConstantsAndBranchesThatTheLossDoesNotUse) {
  const Parameter unused(floats({1}));
  int calls = 0;
  differentiate([&] {
    watch(unused, [&] { ++calls; });
    const Var constant = ones({2});
    const Var variable = x;
    return record("pair", x.value(), {constant, variable}, [](const Tensor& dy, Gradients inputs) {
      EXPECT_FALSE(inputs[0].needed());
      inputs[0].write({0}, [](const Gradient::Target&) { FAIL() << "asked for a constant's"; });
      inputs[1].add(dy);
    });
  });
  EXPECT_EQ(calls, 0);
  EXPECT_FALSE(unused.has_grad());
  EXPECT_TRUE(x.has_grad());
}

TEST_F(Taping, FirstGradientOverwritesAndLaterOnesAdd) {
  EXPECT_THAT([&] { x.grad(); }, fails_with("no backward pass"));
  differentiate([&] { return x * NAN; });
  const void* buffer = x.grad().raw_data();
  x.zero_grad();
  EXPECT_FALSE(x.has_grad());
  differentiate([&] { return x * 2; });
  differentiate([&] { return x * 5; });
  EXPECT_THAT(values_of(x.grad()), are({7, 7}));
  EXPECT_EQ(x.grad().raw_data(), buffer);
}

TEST_F(Taping, WriteGoesStraightIntoAGradientOfTheRightOrder) {
  const Parameter matrix(zeros({2, 3}));
  std::vector<Gradient::Target> targets;
  const auto write_in = [&](const Dims& order) {
    differentiate([&] {
      const Var input = matrix;
      return record("write", zeros({}), {input}, [&](const Tensor&, Gradients inputs) {
        inputs[0].write(order, [&](const Gradient::Target& target) {
          targets.push_back(target);
          if (!target.accumulate) copy(target.tensor, counting({2, 3}));
        });
      });
    });
  };
  write_in({0, 1});
  write_in({0, 1});
  write_in({1, 0});
  EXPECT_EQ(targets[0].tensor.raw_data(), matrix.grad().raw_data());
  EXPECT_TRUE(targets[1].accumulate);
  EXPECT_EQ(targets[2].tensor.strides(), Strides({1, 2}));
  EXPECT_THAT(values_of(matrix.grad()), are({0, 2, 4, 6, 8, 10}));
}

TEST_F(Taping, ChangingAParameterBeforeBackwardIsAnError) {
  Tape tape;
  const Var loss = sum(slice(x, 0, 0, 2) * 3);
  fill(x.edit(), 0);
  EXPECT_THAT([&] { tape.backward(loss); }, fails_with("slice", "changed after the forward pass"));
  EXPECT_FALSE(x.has_grad());
}

TEST_F(Taping, ChangingAParameterBehindAConstantViewIsAnError) {
  const Parameter w(floats({3, 4}));
  const auto expect_refusal = [&](const Var& view) {
    EXPECT_FALSE(view.requires_grad());
    Tape tape;
    const Var loss = sum(x * view);
    fill(w.edit(), 0);
    EXPECT_THAT([&] { tape.backward(loss); }, fails_with("mul", "changed after the forward pass"));
  };
  expect_refusal(detach(w));
  expect_refusal(select(detach(w), 0, 1));
  expect_refusal(unsqueeze(w, 0));  // made without a tape
  w.set_requires_grad(false);
  const Tape outer;
  expect_refusal(unsqueeze(w, 0));
}

TEST_F(Taping, DetachedValueOutlivesAnAssignment) {
  const Var old = detach(x);
  x.assign(floats({3, 4}));
  differentiate([&] { return x * old; });
  EXPECT_EQ(x.grad().to_vector(), (std::vector<float>{1, 2}));
}

TEST_F(Taping, VarFromBeforeAnAssignmentIsAnError) {
  for (const Tensor& replacement : {floats({3, 4}), floats({3})}) {
    const Var old = x;
    x.assign(replacement);
    const Tape tape;
    EXPECT_THAT([&] { return old * old; }, fails_with("mul", "assign"));
  }
}

TEST_F(Taping, MillionOpChainNeedsNoStack) {
  for (const bool backward : {true, false}) {
    Tape tape;
    Var y = x;
    for (int i = 0; i < 1'000'000; ++i) {
      y = record("same", y.value(), {y}, [](const Tensor& dy, Gradients in) { in[0].add(dy); });
    }
    if (backward) tape.backward(sum(y));
  }
  EXPECT_THAT(values_of(x.grad()), are({1, 1}));
}

TEST_F(Taping, BackwardFreesWhatItHasUsed) {
  constexpr std::int64_t layer = 4096 * sizeof(float);
  const Parameter wide(zeros({4096}));
  const std::int64_t before = context.memory().live;
  const auto layers_alive = [&] { return (context.memory().live - before) / layer; };
  std::vector<std::int64_t> alive;

  Tape tape;
  Var y = wide;
  for (int i = 0; i < 4; ++i) y = sigmoid(watch(y, [&] { alive.push_back(layers_alive()); }));
  y = sum(y);
  EXPECT_EQ(layers_alive(), 4);
  tape.backward(y);
  EXPECT_THAT(alive, ::testing::ElementsAre(4, 3, 2, 1));  // the outputs ahead, and one gradient
  EXPECT_EQ(layers_alive(), 1);
}

TEST_F(Taping, KeepsNothingThatNoGradientNeeds) {
  const Parameter wide(zeros({64, 64}));
  const Tensor constant = ones({64, 64});
  const std::int64_t before = context.memory().live;
  const Tape tape;
  Var y = linear((wide + constant) * constant / constant, constant);
  y = conv2d(reshape(y, {1, 64, 8, 8}), constant.transpose(0, 1).view({64, 64, 1, 1}));
  y = avg_pool2d(y, 1) * 2;
  EXPECT_EQ(context.memory().live - before, 64 * 64 * sizeof(float));
}

TEST(Parameter, IsAHandleThatSharesDenseValues) {
  const Tensor value = counting({2, 3});
  const Parameter first(value.transpose(0, 1));
  EXPECT_EQ(first.value().raw_data(), value.raw_data());
  EXPECT_NE(Parameter(value.select(1, 0)).value().raw_data(), value.raw_data());

  const std::vector<Parameter> copies = {first};
  differentiate([&] { return copies[0] * 2; });
  EXPECT_EQ(first.grad().strides(), first.value().strides());
  copies[0].assign(floats({7}));
  EXPECT_EQ(first.value().item(), 7);
  EXPECT_FALSE(first.has_grad());
}

TEST(Parameter, ExplainsMisuse) {
  EXPECT_THAT([] { return Parameter(Tensor()); }, fails_with("undefined"));
  EXPECT_THAT([] { return Parameter(counting<int>({2})); }, fails_with("int32"));
  EXPECT_THAT([] { Parameter().value(); }, fails_with("undefined"));
  EXPECT_FALSE(Var(Parameter()).defined());
}

TEST_F(Taping, UsersOpComposesWithBuiltInOnes) {
  differentiate([&] { return cube(x * 2) + x; });
  EXPECT_THAT(values_of(x.grad()), are({25, 97}));
}

TEST_F(Taping, UsersGradientOfTheWrongShapeIsAnError) {
  const Var input = x;
  for (const Tensor& wrong : {ones({3}), ones({1})}) {
    const auto bad_op = [&] {
      return record("bad", zeros({}), {input},
                    [&](const Tensor&, Gradients in) { in[0].add(wrong); });
    };
    EXPECT_THAT([&] { differentiate(bad_op); },
                fails_with("backward", "[2]", to_string(wrong.shape())));
  }
}

TEST(Tape, ManyViewsOfOneInputShareOneGradient) {
  constexpr std::int64_t size = 30;
  const std::function<Var(const Var&, std::int64_t)> views[] = {
      [](const Var& x, std::int64_t i) { return select(x, 1, i); },
      [](const Var& x, std::int64_t i) { return slice(x, 0, i, size, size); },
      [](const Var& x, std::int64_t i) {
        return index_select(x, 0, Tensor::from<std::int64_t>({i}));
      },
      [](const Var& x, std::int64_t i) {
        return i == 0 ? diagonal(x) : cat({diagonal(x, i), diagonal(x, -i)});
      }};
  const Tensor by_columns = ones({size, size}).transpose(0, 1);
  for (const auto& view : views) {
    const Parameter weight(ones({size, size}));
    Tape tape;
    const Var x = 2 * weight;
    std::vector<Var> parts;
    parts.reserve(size + 1);
    for (std::int64_t i = 0; i < size; ++i) parts.push_back(flatten(view(x, i), 0));
    // The first contribution comes in another memory order.
    parts.push_back(
        flatten(record("turn", x.value(), {x},
                       [&](const Tensor&, Gradients inputs) { inputs[0].add(by_columns); }),
                0));
    const Var all = cat(parts);
    const Tensor dy = ones(all.shape());

    KernelCounts counts;
    tape.backward(all, dy);
    EXPECT_EQ(counts.of<kernels::Fill>(), 0);
    EXPECT_THAT(weight.grad().to_vector(), ::testing::Each(2 * (1 + 1)));
  }
}

TEST(Tape, KeepsBatchNormsOutputOnlyForAnActivation) {
  for (const Activation activation : {Activation::none, Activation::sigmoid}) {
    const Parameter weight(ones({3}));
    const Tape tape;
    const Tensor y =
        batch_norm(counting({4, 3}), weight, weight, {}, {.activation = activation}).value();
    EXPECT_EQ(y.is_sole_owner(), activation == Activation::none);
  }
}

TEST(Gradcheck, PassesARightGradientAndLeavesTheInputsAlone) {
  const Tensor logits = counting<double>({3, 2}).transpose(0, 1);
  const auto loss = [](const Vars& in) { return cross_entropy(cube(in[0] / 4), in[1]); };
  EXPECT_NO_THROW(gradcheck(loss, {logits, Tensor::from<std::int64_t>({2, 0}), ones({2})}));
  EXPECT_THAT(values_of(logits), are({0, 2, 4, 1, 3, 5}));
}

TEST(Gradcheck, NamesTheFirstWrongElement) {
  const auto check = [](double factor, GradcheckOptions options) {
    gradcheck([=](const Vars& in) { return in[0] + cube(in[1], factor); },
              {ones({3}), floats({0, 0, 2})}, options);
  };
  EXPECT_THAT([&] { check(3.001, {}); }, fails_with("input 1, element 2"));
  EXPECT_THAT([&] { check(NAN, {}); }, fails_with("input 1, element 0", "nan"));
  EXPECT_NO_THROW(check(3.001, {.tolerance = 1e-2}));
}

TEST(Gradcheck, CatchesAMissingGradientAndAMisplacedOne) {
  const auto detached = [](const Vars& in) { return in[0] * in[1].value(); };
  EXPECT_THAT([&] { gradcheck(detached, {ones({2}), ones({2})}); }, fails_with("input 1"));

  const auto forgets_to_turn_back = [](const Vars& in) {
    return record("turn", in[0].value().transpose(0, 1), {in[0]},
                  [](const Tensor& dy, Gradients inputs) { inputs[0].add(dy); });
  };
  EXPECT_THAT([&] { gradcheck(forgets_to_turn_back, {ones({2, 2})}); }, fails_with("element 1"));
}

}  // namespace
}  // namespace reel::testing
