#include "reel/autograd/sequence.h"

#include "reel/autograd/recompute.h"

#include "edge_case.h"

namespace reel::testing {
namespace {

using SequenceEdgeCase = EdgeCase;

TEST_F(SequenceEdgeCase, SortsPutNanLastAndKeepEqualsInOrder) {
  in_every_setting([&] {
    const Tensor x = tensor({2, nan, -inf, 2, nan, inf}, {6});
    EXPECT_THAT(values_of(sort(x).indices.value()), are({2, 0, 3, 5, 1, 4}));
    EXPECT_THAT(values_of(topk(x, 4).indices.value()), are({1, 4, 5, 0}));
  });
  const int64_t large = int64_t{1} << 60;
  EXPECT_THAT(values_of(sort(indices({large + 1, large, -3})).indices.value()), are({2, 1, 0}));
  EXPECT_EQ(cumsum(indices({large, 1, 2}), 0).to_vector<int64_t>().back(), large + 3);
  EXPECT_THAT([&] { topk(indices({1, 2}), 3); }, fails_with("topk", "k is 3"));
}

TEST_F(SequenceEdgeCase, AnIndexOrALengthOutOfRangeIsAnError) {
  const auto reading = [](const auto& op) { return [op] { op().to_vector(); }; };
  const Tensor x = filled({2}, 1);
  EXPECT_THAT(reading([&] { return one_hot(indices({0, 3}), 3); }), fails_with("3"));
  EXPECT_THAT(reading([&] { return scatter_add(x, 0, indices({0, -1}), x); }), fails_with("-1"));
  EXPECT_THAT(reading([&] { return padding_mask(indices({5}), 4); }), fails_with("5"));
  EXPECT_THAT([&] { split(x, {1, 2}); }, fails_with("split", "[1, 2]"));
}

TEST_F(SequenceEdgeCase, HugeScoresAndHiddenOnesStayFinite) {
  in_every_setting([&] {
    const Parameter q(tensor({1e4, -1e4, 1}, {1, 3, 1}));
    const Parameter v(tensor({5, 7}, {1, 2, 1}));
    const Tensor k = tensor({1e3, -1e3}, {1, 2, 1});
    const Tensor mask = tensor({0, 0, 0, 0, -inf, -inf}, {3, 2});
    EXPECT_THAT(differentiate([&] { return scaled_dot_product_attention(q, k, v, {mask}); }),
                are({5, 7, 0}));
    EXPECT_THAT(values_of(q.grad()), are({0, 0, 0}));
    EXPECT_THAT(values_of(v.grad()), are({1, 1}));
  });
}

TEST_F(SequenceEdgeCase, PaddingReachesNoResultEvenIfItIsNan) {
  const Parameter input(filled({4, 1}, 0.5));
  const Parameter hidden(filled({4, 1}, 0.25));
  const auto gradient_with = [&](double padding) {
    input.zero_grad();
    differentiate([&] {
      return lstm(tensor({1, 2, padding}, {1, 3, 1}), {input, hidden},
                  {.lengths = indices({2}), .reverse = true})
          .output;
    });
    return values_of(input.grad());
  };
  EXPECT_THAT(gradient_with(nan), are(gradient_with(0)));
  EXPECT_GT(gradient_with(nan)[0], 0);
}

TEST_F(SequenceEdgeCase, AttentionTakesMemoryLinearInTheLength) {
  const Device twin = options.device.dry_run();
  const auto peak = [&](int64_t length) {
    Context own(test_context(2));
    const Parameter x(Tensor::empty({1, 4, length, 64}, {.device = twin}));
    Tape tape;
    tape.backward(sum(scaled_dot_product_attention(x, x, x, {.causal = true})));
    return own.memory(twin).peak;
  };
  EXPECT_LT(peak(40'000), 11 * peak(4000));
}

TEST_F(SequenceEdgeCase, RecomputingGivesTheSameGradients) {
  const Parameter x(tensor({1, -2, 3}, {3}));
  const Parameter weight(tensor({0.5, 0.25, -1}, {3}));
  const auto block = [&](const Vars& in) { return tanh(in[0] * weight) * in[1]; };
  const auto gradients = [&](bool recomputes) {
    x.zero_grad();
    weight.zero_grad();
    differentiate([&] {
      const Vars inputs{x * 2, exp(x)};
      return (recomputes ? recompute(block, inputs) : block(inputs)) * weight;
    });
    return values_of(cat({x.grad(), weight.grad()}).value());
  };
  EXPECT_THAT(gradients(true), are(gradients(false), 1e-5));

  // Its input needs no gradient, but its parameter does. An outer Var cannot be followed.
  Tape tape;
  EXPECT_TRUE(recompute(block, {x.value(), x.value()}).requires_grad());
  const Var outer = x * 2;
  EXPECT_THAT([&] { recompute([&](const Vars& in) { return in[0] * outer; }, {x}); },
              fails_with("another tape"));
}

}  // namespace
}  // namespace reel::testing
