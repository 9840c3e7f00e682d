// What the table of cases cannot hold: corners, NaN and infinity, integers and masks, and errors.
#include <limits>
#include <numbers>

#include "edge_case.h"

namespace reel::testing {
namespace {

using TensorEdgeCase = EdgeCase;

Numbers of(const Var& x) { return x.to_vector<double>(); }

TEST_F(TensorEdgeCase, VarianceSurvivesALargeMean) {
  at_every_width([&](int64_t n) {
    const Tensor x = tensor(repeated({40000, 40001, 40002, 40003}, n), {n, 4});
    EXPECT_THAT(of(var(x, {}, {.correction = 0})), are({1.25}, 1e-6));
    EXPECT_THAT(of(var(x, 1)), are(Numbers(n, 5.0 / 3), 1e-6));
  });
  EXPECT_THAT(of(var(filled({1}, 2))), are({nan}));
}

TEST_F(TensorEdgeCase, NanWinsExtremesAndTheFirstPlaceCounts) {
  at_every_width([&](int64_t n) {
    const Tensor x = tensor(repeated({3, nan, 1, 5}, n), {n, 4});
    EXPECT_THAT(of(argmax(x)), are({1}));
    EXPECT_THAT(of(argmin(x, 1)), are(Numbers(n, 1)));
    EXPECT_THAT(of(max(x)), are({nan}));
    EXPECT_THAT(of(min(x, 0)), are({3, nan, 1, 5}));
    EXPECT_THAT(of(argmax(contiguous(x.transpose(0, 1)), 0)), are(Numbers(n, 1)));
    EXPECT_THAT(of(maximum(x, filled({}, 2))), are(repeated({3, nan, 2, 5}, n)));
    EXPECT_THAT(of(minimum(filled({}, 2), x)), are(repeated({2, nan, 1, 2}, n)));
    EXPECT_THAT(of(argmax(filled({n}, -inf))), are({0}));
  });
}

TEST_F(TensorEdgeCase, LogsumexpOfHugeInfiniteAndNoTerms) {
  in_every_setting([&] {
    const Parameter x(tensor({1e4, 1e4, -inf, 0}, {2, 2}));
    EXPECT_THAT(differentiate([&] { return logsumexp(x, 1); }),
                are({1e4 + std::numbers::ln2, 0}, 1e-3));
    EXPECT_THAT(values_of(x.grad()), are({0.5, 0.5, 0, 1}));
    EXPECT_THAT(of(logsumexp(tensor({-inf, -inf, inf, 1}, {2, 2}), 1)), are({-inf, inf}));
    EXPECT_THAT(of(logsumexp(filled({2, 0}, 0), 1)), are({-inf, -inf}));
  });
}

TEST_F(TensorEdgeCase, FunctionsKeepNan) {
  at_every_width([&](int64_t n) {
    const Tensor x = filled({n}, nan);
    for (const Var& y : {exp(x), log(x), sqrt(x), abs(x), sin(x), clamp(x, 0, 1), leaky_relu(x),
                         tanh(x), hardtanh(x), silu(x), gelu(x), softplus(x), pow(x, 3)}) {
      EXPECT_THAT(of(y), are(Numbers(n, nan)));
    }
  });
}

TEST_F(TensorEdgeCase, ActivationsSaturateWithoutNan) {
  at_every_width([&](int64_t n) {
    const auto expect = [&](const std::function<Var(const Var&)>& op, const Numbers& values,
                            const Numbers& slopes) {
      const Parameter x(tensor(repeated({-1e4, 1e4}, n), {2 * n}));
      EXPECT_THAT(differentiate([&] { return op(x); }), are(repeated(values, n)));
      EXPECT_THAT(values_of(x.grad()), are(repeated(slopes, n)));
    };
    expect(reel::tanh, {-1, 1}, {0, 0});
    expect(silu, {0, 1e4}, {0, 1});
    expect(gelu, {0, 1e4}, {0, 1});
    expect([](const Var& x) { return softplus(x); }, {0, 1e4}, {0, 1});
  });
}

TEST_F(TensorEdgeCase, CornersHavePyTorchsSlopes) {
  in_every_setting([&] {
    const auto slopes = [&](const std::function<Var(const Var&)>& op) {
      const Parameter x(tensor({-1, 0, 1}, {3}));
      differentiate([&] { return op(x); });
      return values_of(x.grad());
    };
    EXPECT_THAT(slopes(reel::abs), are({-1, 0, 1}));
    EXPECT_THAT(slopes([](const Var& x) { return clamp(x, -1, 1); }), are({1, 1, 1}));
    EXPECT_THAT(slopes([](const Var& x) { return hardtanh(x); }), are({0, 1, 0}));
    EXPECT_THAT(slopes([](const Var& x) { return leaky_relu(x, 0.5); }), are({0.5, 0.5, 1}));
    EXPECT_THAT(slopes([](const Var& x) { return pow(x, 0); }), are({0, 0, 0}));
    EXPECT_THAT(slopes([](const Var& x) { return pow(0, x + 1); }), are({0, 0, 0}));
    EXPECT_THAT(slopes([](const Var& x) { return sqrt(relu(x)); }), are({0, 0, 0.5}));
    EXPECT_THAT(slopes([](const Var& x) { return x * detach(x); }), are({-1, 0, 1}));
  });
}

TEST_F(TensorEdgeCase, NanIsUnequalToEverything) {
  at_every_width([&](int64_t n) {
    const Tensor x = tensor(repeated({nan, 1}, n), {2 * n});
    EXPECT_THAT(of(x != x), are(repeated({1, 0}, n)));
    for (const Var& mask :
         {x == 1, x <= 1, x >= 1, x < 2, x > 0, 1 == x, 2 > x, 0 < x, 1 <= x, 1 >= x, ~(1 != x)}) {
      EXPECT_EQ(mask.dtype(), DType::boolean);
      EXPECT_THAT(of(mask), are(repeated({0, 1}, n)));
    }
  });
}

TEST_F(TensorEdgeCase, RepeatedRowsAddTheirGradients) {
  at_every_width([&](int64_t n) {
    const Parameter x(filled({3, n}, 1));
    differentiate([&] { return index_select(x, 0, indices({0, 0, 2})); });
    EXPECT_THAT(values_of(x.grad().transpose(0, 1)), are(repeated({2, 0, 1}, n)));
  });
}

TEST_F(TensorEdgeCase, IndexOutOfRangeIsNamed) {
  const Tensor x = filled({3}, 1);
  EXPECT_THAT([&] { of(index_select(x, 0, indices({0, 3}))); }, fails_with("index 3", "size 3"));
  EXPECT_THAT([&] { of(gather(x, 0, indices({-1}))); }, fails_with("index -1", "size 3"));
}

TEST_F(TensorEdgeCase, IntegersAndMasksCountAndCompareExactly) {
  constexpr int64_t big = (int64_t{1} << 60) + 1;
  const Var labels = indices({2, 0, big});
  EXPECT_EQ((2 * labels - 1).to_vector<int64_t>(), (std::vector<int64_t>{3, -1, 2 * big - 1}));
  EXPECT_THAT(of(labels == indices({2, 1, big - 1})), are({1, 0, 0}));
  EXPECT_THAT(of(labels < 2.5), are({1, 1, 0}));
  EXPECT_THAT(of(cast(indices({0, 255}), DType::uint8) > -1), are({1, 1}));

  const Var a = indices({0, 0, 1, 1}) == 1;
  const Var b = indices({0, 1, 0, 1}) == 1;
  EXPECT_THAT(of(a & b), are({0, 0, 0, 1}));
  EXPECT_THAT(of(a | b), are({0, 1, 1, 1}));
  EXPECT_EQ(sum(a | b).value().dtype(), DType::int64);
  EXPECT_EQ(sum(a | b).item<int64_t>(), 3);
  EXPECT_EQ(max(indices({-7, 16777217, 16777216})).item<int64_t>(), 16777217);
  EXPECT_THAT(of(argmax(b)), are({1}));
}

TEST_F(TensorEdgeCase, CastsToIntegersSaturateOnEveryDevice) {
  constexpr int64_t highest = std::numeric_limits<int64_t>::max();
  const Var x = tensor({nan, 1e30, -1e30, 300.75, -1.75}, {5});
  EXPECT_THAT(of(cast(x, DType::uint8)), are({0, 255, 0, 255, 0}));
  EXPECT_THAT(of(cast(x, DType::boolean)), are({1, 1, 1, 1, 1}));
  EXPECT_EQ(cast(x, DType::int32).to_vector<int64_t>(),
            (std::vector<int64_t>{0, 2147483647, -2147483648, 300, -1}));
  const std::vector<int64_t> wide{0, highest, -highest - 1, 300, -1};
  EXPECT_EQ(cast(x, DType::int64).to_vector<int64_t>(), wide);
  EXPECT_EQ(x.to_vector<int64_t>(), wide);
  EXPECT_EQ(max(indices({1, highest})).item<int64_t>(), highest);
}

TEST_F(TensorEdgeCase, SumOfOneElementDoesNotFollowItsInput) {
  const Parameter x(filled({1}, 2));
  const Var total = sum(x);
  const Var average = mean(x, 0);
  fill(x.edit(), 5);
  EXPECT_THAT(of(total), are({2}));
  EXPECT_THAT(of(average), are({2}));
}

TEST_F(TensorEdgeCase, ExpandKeepsASizeOfMinusOne) {
  const Parameter x(tensor({1, 2}, {2, 1}));
  EXPECT_THAT(of(expand(x, {-1, 2})), are({1, 1, 2, 2}));
  differentiate([&] { return expand(x, {3, -1, -1}); });
  EXPECT_THAT(of(x.grad()), are({3, 3}));
  EXPECT_THAT([&] { expand(x, {-1, 2, 1}); }, fails_with("-1"));
}

TEST_F(TensorEdgeCase, PaddingCropsAsInPyTorch) {
  using Mode = PadOptions::Mode;
  const Var x = tensor({1, 2, 3, 4, 5}, {5});
  EXPECT_THAT(of(pad(x, {-2, 2}, {Mode::circular})), are({3, 4, 5, 3, 4}));
  EXPECT_THAT(of(pad(x, {2, -2}, {Mode::circular})), are({2, 3, 1, 2, 3}));
  EXPECT_THAT(of(pad(x, {-2, 3}, {Mode::reflect})), are({3, 4, 5, 4, 3, 2}));
}

TEST_F(TensorEdgeCase, EveryDtypeCanBeJoinedAndPicked) {
  for (const DType dtype : {DType::int32, DType::int64, DType::uint8, DType::boolean}) {
    const Var x = cast(indices({1, 0}), dtype);
    const Var y = index_select(pad(cat({x, x}), {1, 0}), 0, indices({3, 0, 1}));
    EXPECT_EQ(y.dtype(), dtype);
    EXPECT_THAT(of(y), are({1, 0, 1}));
  }
}

TEST_F(TensorEdgeCase, OnlyFloatingResultsCarryGradients) {
  const Parameter x(filled({2}, 1.5));
  const Tape tape;
  for (const Var& y : {x > 0, argmax(x), cast(x, DType::int64), detach(x)}) {
    EXPECT_FALSE(y.requires_grad());
  }
}

TEST_F(TensorEdgeCase, GradientFollowsAMoveBetweenDevices) {
  const Parameter x(floats({1, 2}));
  differentiate([&] { return square(Var(x).to(options.device)); });
  EXPECT_EQ(x.grad().device(), Device::cpu());
  EXPECT_THAT(values_of(x.grad()), are({2, 4}));
}

TEST_F(TensorEdgeCase, FactoriesMakeTheirTensorsOnTheDevice) {
  for (const Tensor& made :
       {eye(2, options), arange(3, options.device), linspace(0, 1, 3, options)}) {
    EXPECT_EQ(made.device(), options.device);
  }
  EXPECT_THAT(of(eye(2, options)), are({1, 0, 0, 1}));
  EXPECT_THAT(of(arange(3, options.device)), are({0, 1, 2}));
  EXPECT_THAT(of(linspace(1, -1, 5, options)), are({1, 0.5, 0, -0.5, -1}));
  EXPECT_THAT(of(linspace(3, 4, 1, options)), are({3}));
  EXPECT_EQ(to_string(eye(1, options)), "[[1]]  float32 [1, 1] on " + to_string(options.device));
}

TEST_F(TensorEdgeCase, MisuseNamesTheCause) {
  const Var x = filled({2, 3}, 1);
  const Var picks = indices({0});
  EXPECT_THAT([&] { max(filled({2, 0}, 0), 1); }, fails_with("max:", "[2, 0]"));
  EXPECT_THAT([&] { clamp(x, 2, 1); }, fails_with("clamp:", "2 and 1"));
  EXPECT_THAT([&] { softplus(x, 0); }, fails_with("softplus:", "beta"));
  EXPECT_THAT([&] { where(x, x, x); }, fails_with("where:", "boolean", "float32"));
  EXPECT_THAT([&] { return x & x; }, fails_with("and:", "boolean"));
  EXPECT_THAT([&] { return x == picks; }, fails_with("eq:", "float32", "int64"));
  EXPECT_THAT([&] { return picks * 0.5; }, fails_with("mul:", "int64", "0.5"));
  EXPECT_THAT([&] { return picks / 2; }, fails_with("div:", "int64", "cast()"));
  EXPECT_THAT([&] { full({1}, 256, {DType::uint8}); }, fails_with("uint8", "256"));
  EXPECT_THAT([&] { cat({}); }, fails_with("cat:", "no parts"));
  EXPECT_THAT([&] { cat({x, filled({2, 4}, 0)}); },
              fails_with("cat:", "[2, 3]", "part 1 is [2, 4]"));
  EXPECT_THAT([&] { stack({x, filled({3}, 0)}); }, fails_with("stack:", "[2, 3]", "[3]"));
  EXPECT_THAT([&] { index_select(x, 0, x); }, fails_with("index_select:", "int64", "float32"));
  EXPECT_THAT([&] { gather(x, 0, picks); }, fails_with("gather:", "[1]", "[2, 3]"));
  EXPECT_THAT([&] { flatten(picks); }, fails_with("flatten:", "[1]", "flatten(x, 0)"));
  EXPECT_THAT([&] { pad(picks, {1, 1}, {.value = 0.5}); }, fails_with("pad:", "int64", "0.5"));
  EXPECT_THAT([&] { pad(x, {1}); }, fails_with("pad:", "pair"));
  EXPECT_THAT([&] { pad(x, {-2, -2}); }, fails_with("pad:", "-2 and -2"));
  EXPECT_THAT([&] { pad(x, {3, 0}, {PadOptions::Mode::reflect}); },
              fails_with("pad:", "too short"));
}

}  // namespace
}  // namespace reel::testing
