// Inputs on which frameworks have been known to go wrong, with answers worked out by hand.
#include <numbers>

#include "edge_case.h"

namespace reel::testing {
namespace {

TEST_F(EdgeCase, BceIsExactFarOutAndAtZero) {
  struct Row {
    double logit, target, loss, gradient;
  };
  for (const Row& row : {Row{-50, 1, 50, -1}, Row{0, 0, std::numbers::ln2, 0.5}, Row{50, 0, 50, 1},
                         Row{-1e4, 1, 1e4, -1}, Row{1e4, 1, 0, 0}, Row{-200, 0, 0, 0}}) {
    at_every_width([&](int64_t n) {
      const Parameter x(filled({n}, row.logit));
      const Tensor target = filled({n}, row.target);
      EXPECT_THAT(differentiate([&] { return binary_cross_entropy_with_logits(x, target); }),
                  are({row.loss}, 1e-6 * (row.loss + 1)));
      EXPECT_THAT(values_of(x.grad()), are(Numbers(n, row.gradient / n), 1e-6 / n));
    });
  }
}

TEST_F(EdgeCase, BceKeepsTheDigitsOfATinyLoss) {
  at_every_width([&](int64_t n) {
    const double loss = std::exp(-20.0);
    for (const double target : {0, 1}) {
      const Var y =
          binary_cross_entropy_with_logits(filled({n}, 40 * target - 20), filled({n}, target));
      EXPECT_NEAR(y.item<double>(), loss, 1e-5 * loss);
    }
  });
}

TEST_F(EdgeCase, SigmoidsSaturateWithoutNan) {
  at_every_width([&](int64_t n) {
    const Parameter x(tensor(repeated({-inf, -1e4, 1e4, inf}, n), {4 * n}));
    EXPECT_THAT(differentiate([&] { return sigmoid(x); }), are(repeated({0, 0, 1, 1}, n)));
    EXPECT_THAT(values_of(x.grad()), are(Numbers(4 * n, 0)));
    x.zero_grad();
    EXPECT_THAT(differentiate([&] { return logsigmoid(x); }), are(repeated({-inf, -1e4, 0, 0}, n)));
    EXPECT_THAT(values_of(x.grad()), are(repeated({1, 1, 0, 0}, n)));
  });
}

TEST_F(EdgeCase, CrossEntropyOfHugeLogits) {
  in_every_setting([&] {
    for (const Tensor& target : {indices({1}), tensor({0, 1, 0}, {1, 3})}) {
      const Parameter x(tensor({1e4, -1e4, 0}, {1, 3}));
      EXPECT_THAT(differentiate([&] { return cross_entropy(x, target); }), are({20000}));
      EXPECT_THAT(values_of(x.grad()), are({1, -1, 0}));
    }
  });
}

TEST_F(EdgeCase, CrossEntropyIgnoresMaskedClasses) {
  in_every_setting([&] {
    for (const Tensor& target : {indices({1}), tensor({0, 1, 0}, {1, 3})}) {
      const Parameter x(tensor({-inf, 3, 3}, {1, 3}));
      EXPECT_THAT(differentiate([&] { return cross_entropy(x, target); }),
                  are({std::numbers::ln2}, 1e-6));
      EXPECT_THAT(values_of(x.grad()), are({0, -0.5, 0.5}, 1e-6));
    }
  });
}

TEST_F(EdgeCase, ClassIndexOutsideTheLogitsIsNamed) {
  for (const int64_t bad : {int64_t{3}, int64_t{-1}, int64_t{1} << 32}) {
    at_every_width([&](int64_t rows) {
      std::vector<int64_t> classes(rows, 2);
      classes.back() = bad;
      EXPECT_THAT([&] { cross_entropy(filled({rows, 3}, 0), indices(classes)).item(); },
                  fails_with("class index " + std::to_string(bad), "3 classes"));
    });
  }
}

TEST_F(LargeEdgeCase, BadClassIndexIsReportedFromAnyThread) {
  std::vector<int64_t> classes(20000, 0);
  classes[19000] = 77;
  EXPECT_THAT([&] { cross_entropy(filled({20000, 10}, 0), indices(classes)).item(); },
              fails_with("class index 77"));
}

TEST_F(EdgeCase, SoftmaxOfMostlyMinusInfinity) {
  in_every_setting([&] {
    Numbers logits(4096, -inf);
    Numbers expected(4096, 0);
    logits[4094] = logits[4095] = 0;
    expected[4094] = expected[4095] = 0.5;
    EXPECT_THAT(values_of(softmax(tensor(logits, {1, 4096})).value()), are(expected));
  });
}

TEST_F(EdgeCase, SoftmaxOfEqualLogitsFarFromZero) {
  at_every_width([&](int64_t n) {
    for (const double logit : {-1e4, 1e4}) {
      EXPECT_THAT(values_of(softmax(filled({n}, logit)).value()), are(Numbers(n, 1.0 / n), 1e-7));
    }
  });
}

TEST_F(LargeEdgeCase, Float32SumsPassTwoToThe24) {
  constexpr int64_t count = int64_t{1} << 25;
  const Tensor all = ones({count, 2}, options);
  for_each_target(options.device, [&] {
    EXPECT_EQ(sum(all.view({-1}).slice(0, 0, count)).item(), 33554432);
    EXPECT_THAT(values_of(sum(all, {0}).value()), are({33554432, 33554432}));
  });
}

TEST_F(EdgeCase, BatchNormVarianceSurvivesALargeMean) {
  at_every_width([&](int64_t channels) {
    for (const int64_t times : {1, 9}) {
      const Tensor column = tensor(repeated({40000, 40001, 40002, 40003}, times), {4 * times, 1});
      const RunningStatistics running = {filled({channels}, 0), filled({channels}, 0)};
      const Var y = batch_norm(column.expand({4 * times, channels}), filled({channels}, 1),
                               filled({channels}, 0), running, {.momentum = 1, .eps = 1e-12});
      const double unbiased = 1.25 * (4.0 * times) / (4.0 * times - 1);
      EXPECT_THAT(values_of(running.mean), are(Numbers(channels, 40001.5)));
      EXPECT_THAT(values_of(running.variance), are(Numbers(channels, unbiased), 1e-6));
      EXPECT_THAT(values_of(y.value().select(0, 0)),
                  are(Numbers(channels, -1.5 / std::sqrt(1.25)), 1e-6));
    }
  });
}

TEST_F(EdgeCase, LayerNormVarianceSurvivesALargeMean) {
  at_every_width([&](int64_t times) {
    const auto normalised = [&](const Numbers& pattern) {
      const Shape row{std::ssize(pattern) * times};
      return values_of(layer_norm(tensor(repeated(pattern, times), row), row, {}, {}, 0).value());
    };
    const double unit = 1 / std::sqrt(1.25);
    EXPECT_THAT(normalised({40000, 40001, 40002, 40003}),
                are(repeated({-1.5 * unit, -0.5 * unit, 0.5 * unit, 1.5 * unit}, times), 1e-6));
    // No float32 lies between these, so none is their mean.
    EXPECT_THAT(normalised({0x1p23, 0x1p23 + 1}), are(repeated({-1, 1}, times), 1e-6));
  });
}

TEST_F(EdgeCase, LogSoftmaxKeepsWhatSoftmaxRoundsToZero) {
  in_every_setting([&] {
    const Parameter x(tensor({1e4, -1e4, 0, -inf}, {4}));
    EXPECT_THAT(differentiate([&] { return log_softmax(x); }), are({0, -2e4, -1e4, -inf}));
    EXPECT_THAT(values_of(x.grad()), are({-3, 1, 1, 1}));
  });
}

TEST_F(EdgeCase, BceOfProbabilitiesIsFiniteAtZeroAndOne) {
  at_every_width([&](int64_t n) {
    const Parameter p(tensor(repeated({0, 1, 0, 1}, n), {4 * n}));
    const Tensor target = tensor(repeated({1, 0, 0, 1}, n), {4 * n});
    EXPECT_THAT(
        differentiate([&] { return binary_cross_entropy(p, target, {{}, Reduction::none}); }),
        are(repeated({100, 100, 0, 0}, n)));
    EXPECT_THAT(values_of(p.grad()), are(repeated({-1e12, 1e12, 0, 0}, n), 1e6));
    EXPECT_NEAR(binary_cross_entropy(filled({n}, 1e-10), filled({n}, 0)).item(), 1e-10, 1e-15);
  });
}

TEST_F(EdgeCase, BceOfProbabilitiesRefusesLogits) {
  at_every_width([&](int64_t n) {
    Numbers values(n, 0.5);
    values.back() = -2.5;
    const Tensor bad = tensor(values, {n});
    EXPECT_THAT([&] { binary_cross_entropy(bad, filled({n}, 1)).item(); },
                fails_with("-2.5", "binary_cross_entropy_with_logits"));
    EXPECT_THAT([&] { binary_cross_entropy(filled({n}, 1), bad).item(); }, fails_with("-2.5"));
  });
}

TEST_F(EdgeCase, TiltedBceIsExactFarOut) {
  in_every_setting([&] {
    const Parameter x(tensor({-50, 1e4, 1e4}, {3}));
    const BceWithLogitsOptions tilted{.reduction = Reduction::none, .pos_weight = filled({}, 3)};
    const Tensor target = tensor({1, 1, 0}, {3});
    EXPECT_THAT(differentiate([&] { return binary_cross_entropy_with_logits(x, target, tilted); }),
                are({150, 0, 1e4}, 1e-5));
    EXPECT_THAT(values_of(x.grad()), are({-3, 0, 1}, 1e-6));
  });
}

TEST_F(EdgeCase, IgnoredRowsCountForNothingWhateverTheyHold) {
  in_every_setting([&] {
    const Parameter x(tensor({nan, -inf, 0, 0}, {2, 2}));
    const auto loss = cross_entropy.with({.ignore_index = -100});
    EXPECT_THAT(differentiate([&] { return loss(x, indices({-100, 1})); }),
                are({std::numbers::ln2}, 1e-6));
    EXPECT_THAT(values_of(x.grad()), are({0, 0, 0.5, -0.5}, 1e-6));
    x.zero_grad();
    EXPECT_THAT(differentiate([&] { return loss(x, indices({-100, -100})); }), are({nan}));
    EXPECT_THAT(values_of(x.grad()), are({0, 0, 0, 0}));
  });
}

TEST_F(EdgeCase, BadIndexIsNamedBeforeItPicksAWeight) {
  in_every_setting([&] {
    const Tensor x = filled({2, 3}, 0);
    const Tensor weight = filled({3}, 1);
    const Tensor bad = indices({0, 1'000'000});
    EXPECT_THAT([&] { cross_entropy(x, bad, {weight}).item(); }, fails_with("index 1000000"));
    EXPECT_THAT([&] { nll_loss(x, bad, {weight}).item(); }, fails_with("nll_loss", "1000000"));
    EXPECT_THAT([&] { sum(embedding(bad, x)).item(); }, fails_with("embedding", "1000000"));
  });
}

TEST_F(EdgeCase, DropoutsGradientHasItsOwnMaskAfterTheStepMovesOn) {
  in_every_setting([&] {
    const Tensor step = indices({0});
    const Parameter x(filled({3, 67}, 1));
    Numbers second;
    const Numbers first = differentiate([&] {
      Var y = dropout(x, 0.5, RandomStream(1), {.step = step});
      second = values_of(dropout(x, 0.5, RandomStream(1), {.step = step}).value());
      dropout(x, 0.5, RandomStream(1), {.training = false, .step = step});
      return y;
    });
    EXPECT_EQ(step.item<int64_t>(), 2);
    EXPECT_NE(first, second);
    EXPECT_EQ(values_of(x.grad()), first);
    EXPECT_EQ(values_of(dropout(x, 0.5, RandomStream(1)).value()), first);
  });
}

TEST_F(EdgeCase, BatchNormCountsBatchesOnlyInTraining) {
  const RunningStatistics running = {filled({2}, 0), filled({2}, 1), indices({5}).view({})};
  const Tensor x = tensor({1, 10, 3, 30}, {2, 2});
  batch_norm(x, filled({2}, 1), filled({2}, 0), running);
  batch_norm(x, filled({2}, 1), filled({2}, 0), running, {.training = false});
  EXPECT_EQ(running.batches.item<int64_t>(), 6);
  EXPECT_THAT(values_of(running.mean), are({0.2, 2}, 1e-6));
  EXPECT_THAT(values_of(running.variance), are({1.1, 20.9}, 1e-5));
}

TEST_F(EdgeCase, BatchNormCannotTrainOnOneValuePerChannel) {
  for (const Shape& shape : {Shape{1, 3}, Shape{1, 3, 1, 1}}) {
    EXPECT_THAT([&] { batch_norm(filled(shape, 1), filled({3}, 1), filled({3}, 0)); },
                fails_with("batch_norm", to_string(shape)));
  }
}

TEST_F(EdgeCase, ReluKeepsNanAloneAndFused) {
  constexpr Activation fused = Activation::relu;
  at_every_width([&](int64_t n) {
    const Tensor bad = filled({n}, nan);
    const auto all_nan = are(Numbers(n, nan));
    EXPECT_THAT(values_of(relu(bad).value()), all_nan);
    EXPECT_THAT(values_of(linear(filled({1, 2}, 1), filled({n, 2}, 1), bad, {fused}).value()),
                all_nan);
    const Var image =
        conv2d(filled({1, 16, 3, 3}, 1), filled({n, 16, 3, 3}, 1), bad, {.activation = fused});
    EXPECT_THAT(values_of(image.value()), all_nan);
    const Var normalised =
        batch_norm(filled({2, n}, 1), filled({n}, 1), bad, {}, {.activation = fused});
    EXPECT_THAT(values_of(normalised.value().select(0, 1)), all_nan);
  });
}

TEST_F(EdgeCase, ReluHasNoSlopeAtZero) {
  at_every_width([&](int64_t n) {
    const Parameter x(filled({n}, 0));
    differentiate([&] { return relu(x); });
    EXPECT_THAT(values_of(x.grad()), are(Numbers(n, 0)));
  });
}

TEST_F(EdgeCase, MaxPoolKeepsNanAndMinusInfinity) {
  at_every_width([&](int64_t channels) {
    const Tensor x = tensor(repeated({0, nan, nan, 0, -inf, -inf}, channels), {1, channels, 3, 2});
    EXPECT_THAT(values_of(max_pool2d(x, {1, 2}).value()),
                are(repeated({nan, nan, -inf}, channels)));
  });
}

TEST_F(EdgeCase, MaxPoolGradientOfOverlapsAndTies) {
  at_every_width([&](int64_t channels) {
    const auto gradient_of = [&](const Numbers& row, Pool2dOptions pooling) {
      const Parameter x(tensor(repeated(row, channels), {1, channels, 1, std::ssize(row)}));
      differentiate([&] { return max_pool2d(x, {1, 2}, pooling); });
      return values_of(x.grad());
    };
    EXPECT_THAT(gradient_of({1, 5, 2}, {.stride = 1}), are(repeated({0, 2, 0}, channels)));
    EXPECT_THAT(gradient_of({0, 0}, {.stride = 1}), are(repeated({1, 0}, channels)));
    EXPECT_THAT(gradient_of({-inf, -inf}, {.padding = {0, 1}}), are(repeated({1, 1}, channels)));
  });
}

TEST_F(EdgeCase, ResultUsedTwiceGetsBothGradients) {
  in_every_setting([&] {
    const Parameter x(filled({}, 1));
    differentiate([&] {
      const Var h = 2 * x;
      return h * h + h;
    });
    EXPECT_EQ(x.grad().item(), 10);
  });
}

TEST_F(EdgeCase, BroadcastGradientsTakeTheirOperandsShapes) {
  in_every_setting([&] {
    const Parameter column(tensor({1, 2, 3, 4}, {4, 1}));
    const Parameter row(tensor({1, 2, 3}, {1, 3}));
    differentiate([&] { return column * row; });
    EXPECT_EQ(column.grad().shape(), Shape({4, 1}));
    EXPECT_EQ(row.grad().shape(), Shape({1, 3}));
    EXPECT_THAT(values_of(column.grad()), are({6, 6, 6, 6}));
    EXPECT_THAT(values_of(row.grad()), are({10, 10, 10}));
  });
}

TEST_F(EdgeCase, ColumnThatAStridedConvolutionSkipsGetsZeroGradient) {
  in_every_setting([&] {
    const Parameter x(filled({1, 1, 4, 5}, 1));
    const Parameter kernel(filled({1, 1, 2, 2}, 1));
    differentiate([&] { return conv2d(x, kernel, {}, {.stride = 2}); });
    EXPECT_EQ(x.grad().shape(), Shape({1, 1, 4, 5}));
    EXPECT_THAT(values_of(x.grad()), are(repeated({1, 1, 1, 1, 0}, 4)));
    EXPECT_THAT(values_of(kernel.grad()), are({4, 4, 4, 4}));
  });
}

}  // namespace
}  // namespace reel::testing
