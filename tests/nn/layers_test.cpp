// Layers and their words, dropout's state, frozen parameters and summaries.
#include "reel/nn/layers.h"

#include <algorithm>

#include "reel/autograd/tape.h"
#include "reel/core/context.h"
#include "reel/nn/batch_part.h"
#include "reel/nn/description.h"
#include "reel/nn/optimizer.h"
#include "reel/nn/summary.h"

#include "models.h"
#include "support/errors.h"
#include "support/tensors.h"

namespace reel::testing {
namespace {

using nn::Model;
using nn::Scope;
using ::testing::HasSubstr;

Model described(const std::string& text, const Shape& input, nn::ModelOptions options = {}) {
  return nn::build_model({.text = text, .input = input}, options);
}

std::vector<double> output_of(const Model& model, const Tensor& x) {
  return values_of(model(x).value());
}

void forward_and_backward(const Model& model, const Tensor& x) {
  Tape tape;
  tape.backward(sum(model(x)));
}

TEST(Layers, AreNamedShapedAndInitialisedAsInPyTorch) {
  const Model model([](const Scope& scope) {
    return nn::Sequential{nn::Embedding(scope / 0, 500, 8),
                          nn::Conv1d(scope / 1, 6, 90, {.kernel = 3, .groups = 2}),
                          relu,
                          nn::LayerNorm(scope / 3, {90, 6}),
                          nn::LayerNorm(scope / 4, {6}, {.bias = false}),
                          nn::LayerNorm(scope / 5, {6}, {.elementwise_affine = false}),
                          nn::Dropout(scope / 6)};
  });
  EXPECT_EQ(shapes_of(model), (Shapes{{"0.weight", {500, 8}},
                                      {"1.weight", {90, 3, 3}},
                                      {"1.bias", {90}},
                                      {"3.weight", {90, 6}},
                                      {"3.bias", {90, 6}},
                                      {"4.weight", {6}}}));
  EXPECT_EQ(model(zeros({2, 6}, {DType::int64})).shape(), Shape({2, 90, 6}));

  const Tensor table = model.state_dict().at("0.weight");
  EXPECT_NEAR(mean(Var(table) * table).item(), 1, 0.1);
  const StateValues state = state_of(model);
  EXPECT_NEAR(std::ranges::max(state.at("1.weight")), 1.0 / 3, 0.01);
  EXPECT_THAT(state.at("3.weight"), ::testing::Each(1));
  EXPECT_THAT(state.at("3.bias"), ::testing::Each(0));
}

TEST(Words, WithoutWeightsAreTheirOps) {
  const auto expect = [](const std::string& text, const Var& x, const Var& expected) {
    Shape sample = x.shape();
    sample.erase(0);
    const Var y = described(text, sample)(x);
    EXPECT_EQ(y.shape(), expected.shape()) << text;
    EXPECT_EQ(values_of(y.value()), values_of(expected.value())) << text;
  };
  const Var image = Var(noise({2, 3, 5, 4})) * 3;
  const Var sequence = noise({2, 3, 7});
  expect("tanh", image, tanh(image));
  expect("hardtanh", image, hardtanh(image));
  expect("hardtanh(-0.5, max=2)", image, hardtanh(image, -0.5, 2));
  expect("silu gelu", image, gelu(silu(image)));
  expect("leakyrelu", image, leaky_relu(image));
  expect("leakyrelu(0.2)", image, leaky_relu(image, 0.2));
  expect("softplus(beta=2)", image, softplus(image, 2));
  expect("logsoftmax", image, log_softmax(image, 1));
  expect("adaptiveavgpool(2)", image, adaptive_avg_pool2d(image, 2));
  expect("globalavgpool", image, global_avg_pool(image));
  expect("layernorm", image, layer_norm(image, {3, 5, 4}));
  expect("layernorm(2, eps=0.5)", image, layer_norm(image, {5, 4}, {}, {}, 0.5));
  expect("layernorm", sequence, layer_norm(sequence, {7}));
  expect("maxpool(3, 2, 1)", sequence, max_pool1d(sequence, 3, {.stride = 2, .padding = 1}));
  expect("avgpool(2)", sequence, avg_pool1d(sequence, 2));
  expect("adaptiveavgpool(3)", sequence, adaptive_avg_pool1d(sequence, 3));
  expect("transpose globalmaxpool", sequence, global_max_pool(transpose(sequence, 1, 2)));
}

TEST(Words, MakeAModelOfTokens) {
  const Model model = described(
      "embedding(9, 4) transpose conv(5) batchnorm dropout(0) globalmaxpool linear(2)", {6});
  const Shapes shapes = shapes_of(model);
  EXPECT_EQ(shapes.at("0.weight"), Shape({9, 4}));
  EXPECT_EQ(shapes.at("2.weight"), Shape({5, 4, 3}));
  EXPECT_EQ(shapes.at("6.weight"), Shape({2, 5}));

  const Tensor tokens = floats({0, 8, 3, 3, 1, 2, 5, 5, 4, 7, 6, 0}, {2, 6});
  EXPECT_EQ(output_of(model, tokens), output_of(model, cast(tokens, DType::int64)));
  EXPECT_THAT([&] { model(full({2, 6}, 2.5)); }, fails_with("embedding", "2.5", "whole"));
  EXPECT_THAT([&] { model(full({2, 6}, 9)); }, fails_with("embedding", "index 9"));
}

TEST(Words, ExplainMisuse) {
  EXPECT_THAT([] { described("relu dropout(25)", {4}); }, fails_with("column 6", "0 to 1", "25"));
  EXPECT_THAT([] { described("layernorm(2)", {4}); }, fails_with("'dims' is 2"));
  EXPECT_THAT([] { described("globalavgpool", {4}); }, fails_with("globalavgpool", "[4]"));
  const Model late = described("linear(3) embedding(5, 2)", {4});
  EXPECT_THAT([&] { forward_and_backward(late, ones({1, 4})); }, fails_with("put it first"));
}

TEST(Dropout, DropsItsShareAnewAtEachStepAndOnlyInTraining) {
  Model model = described("dropout(0.2)", {100});
  const Tensor x = ones({100, 100});
  const std::vector<double> first = output_of(model, x);
  EXPECT_THAT(first, ::testing::Each(::testing::AnyOf(0, 1.25)));
  EXPECT_NEAR(std::ranges::count(first, 0), 2000, 160);  // four deviations
  EXPECT_NE(output_of(model, x), first);
  model.eval();
  EXPECT_EQ(output_of(model, x), values_of(x));
  EXPECT_EQ(model.training_state().at("0.step").item(), 2);
}

TEST(Dropout, MasksDependOnSeedAndLayer) {
  const Tensor x = ones({4, 50});
  const std::vector<double> masked = output_of(described("dropout", {50}), x);
  EXPECT_EQ(
      output_of(described("dropout", {50}, {.dtype = DType::float64}), cast(x, DType::float64)),
      masked);
  EXPECT_NE(output_of(described("dropout", {50}, {.seed = 1}), x), masked);
  EXPECT_NE(output_of(described("relu dropout", {50}), x), masked);
}

TEST(Dropout, ResumesFromATrainingStateThatTheWeightsLeaveOut) {
  const Tensor x = ones({4, 50});
  const Model model = described("dropout", {50});
  EXPECT_TRUE(model.state_dict().empty());
  EXPECT_EQ(model.training_state().at("0.step").item(), 0);
  model(x);

  Model resumed = described("dropout", {50});
  resumed.load_training_state(model.training_state());
  EXPECT_EQ(output_of(resumed, x), output_of(model, x));
  EXPECT_THAT([&] { resumed.load_training_state({}); }, fails_with("'0.step' is missing"));
}

TEST(Dropout, PartsOfABatchGetTheMasksOfTheWhole) {
  const Tensor x = noise({7, 3, 4, 4});
  const Model whole = described("dropout residual[dropout]", {3, 4, 4});
  const Model in_parts = described("dropout residual[dropout]", {3, 4, 4});
  for (int step = 0; step < 2; ++step) {
    const Tensor expected = whole(x).value();
    for (const auto& [first, stop] : {std::pair{0, 3}, std::pair{3, 5}, std::pair{5, 7}}) {
      const Tensor rows = x.slice(0, first, stop);
      const Var y = nn::run_part(in_parts, {first, stop == 7}, [&] { return in_parts(rows); });
      EXPECT_EQ(values_of(y.value()), values_of(expected.slice(0, first, stop)));
    }
  }
}

TEST(Freezing, GoesByWholeNames) {
  Model model = described("11*[linear(2)]", {2});
  const auto frozen = [&] {
    std::vector<std::string> names;
    for (const auto& [name, parameter] : model.named_parameters()) {
      if (!parameter.requires_grad()) names.push_back(name);
    }
    return names;
  };
  model.freeze("1");
  model.freeze("3.bias");
  EXPECT_THAT(frozen(), ::testing::ElementsAre("1.weight", "1.bias", "3.bias"));
  model.to(Device().dry_run());
  EXPECT_EQ(frozen().size(), 3);
  model.freeze();
  model.unfreeze("10");
  EXPECT_EQ(frozen().size(), 20);
  EXPECT_THAT([&] { model.freeze("1.w"); }, fails_with("freeze:", "'1.w'"));
}

TEST(Freezing, StopsUpdatesButLetsGradientsThrough) {
  Model model = described("linear(3) linear(3) linear(1)", {3});
  const Tensor x = noise({4, 3});
  forward_and_backward(model, x);
  const std::vector<Parameter> parameters = model.parameters();
  const std::vector<double> expected = values_of(parameters[0].grad());

  nn::AdamW optimizer(parameters, {.lr = 0.1});
  optimizer.zero_grad();
  model.freeze("1");
  const StateValues before = state_of(model);
  forward_and_backward(model, x);
  EXPECT_EQ(values_of(parameters[0].grad()), expected);
  EXPECT_THAT([&] { parameters[2].grad(); }, fails_with("frozen"));
  optimizer.step();
  for (const auto& [name, values] : state_of(model)) {
    EXPECT_EQ(values == before.at(name), name.starts_with("1.")) << name;
  }

  model.unfreeze();
  forward_and_backward(model, x);
  EXPECT_TRUE(parameters[2].has_grad());
}

TEST(Freezing, LeavesNothingOfAFrozenStartOnTheTape) {
  Context context;
  Model model = described("3*[conv(4) relu] flatten", {4, 9, 9});
  const Tensor x = noise({2, 4, 9, 9});
  const std::int64_t before = context.memory().live;
  forward_and_backward(model, x);
  model.freeze();
  const Tape tape;
  EXPECT_FALSE(model(x).requires_grad());
  EXPECT_EQ(context.memory().live, before);
}

TEST(Freezing, ChangingAFrozenWeightBeforeBackwardIsStillAnError) {
  Model model = described("linear(2) linear(1)", {2});
  model.freeze("1");
  Tape tape;
  const Var loss = sum(model(ones({1, 2})));
  fill(model.parameters()[2].edit(), 0);
  EXPECT_THAT([&] { tape.backward(loss); }, fails_with("changed after the forward pass"));
}

TEST(Summary, ListsADescriptionsLayers) {
  Model model = described("conv(8) relu residual[batchnorm dropout] flatten linear(10)", {3, 6, 6});
  model.freeze("0");
  EXPECT_THAT("\n" + to_string(nn::summarize(model, {32, 3, 6, 6})), ::testing::StartsWith(R"(
layer  kind       output           memory  parameters  weights
0      conv relu  [32, 8, 4, 4]  16.0 KiB         224    896 B  frozen
2      residual   [32, 8, 4, 4]  16.0 KiB
  2.0  batchnorm  [32, 8, 4, 4]  16.0 KiB          16    136 B
  2.1  dropout    [32, 8, 4, 4]  16.0 KiB                  8 B
3      flatten    [32, 128]      16.0 KiB
4      linear     [32, 10]        1.2 KiB       1,290  5.0 KiB

input [32, 3, 6, 6], output [32, 10]
parameters: 1,530 (1,306 trainable, 224 frozen)
)"));
}

struct Tower {
  nn::Embedding words;
  nn::Linear shared;
  Parameter gain;

  explicit Tower(const Scope& scope)
      : words(scope / "words", 10, 4),
        shared(scope / "shared", 4, 4),
        gain((scope / "head").parameter("gain", {4}, nn::init::constant(1))) {}

  Var operator()(const Var& x) const { return shared(shared(words(x))) * gain; }
};

TEST(Summary, CountsEachParameterOfAStructOnce) {
  const Model model([](const Scope& scope) { return Tower(scope); });
  const nn::Summary summary = nn::summarize(model, {2, 3}, DType::int64);
  std::vector<std::string> rows;
  rows.reserve(summary.layers.size());
  for (const nn::LayerSummary& layer : summary.layers) {
    rows.push_back(layer.name + " " + layer.kind + " " + std::to_string(layer.parameters));
  }
  EXPECT_THAT(rows, ::testing::ElementsAre("words Embedding 40", "shared Linear 20",
                                           "shared Linear 0", "head  4"));
  EXPECT_EQ(summary.output, Shape({2, 3, 4}));
  EXPECT_EQ(summary.trainable, model.parameter_count());
}

TEST(Summary, ForeseesThePeakOfARealStep) {
  Context context;
  const Model model = described("conv(16) batchnorm relu dropout flatten linear(10)", {3, 12, 12});
  const std::int64_t foreseen = nn::summarize(model, {8, 3, 12, 12}).peak_bytes;
  const Tensor x = noise({8, 3, 12, 12});
  for (int step = 0; step < 2; ++step) {
    Tape tape;
    const Var y = model(x);
    tape.backward(y, ones(y.shape()));
    for (const Parameter& parameter : model.parameters()) parameter.zero_grad();
  }
  EXPECT_EQ(context.memory().peak, foreseen);
}

TEST(Summary, LeavesTheModelAsItWasEvenIfItFails) {
  Model model = described("linear(4) batchnorm dropout", {3});
  const Tensor x = noise({5, 3});
  forward_and_backward(model, x);
  model.eval();
  const StateValues before = state_of(model);
  const std::vector<double> gradient = values_of(model.parameters()[0].grad());

  Tape tape;
  const Var loss = sum(model(x));
  EXPECT_THAT(to_string(nn::summarize(model, {5, 3})), HasSubstr("batchnorm"));
  EXPECT_THAT([&] { nn::summarize(model, {5, 7}); }, fails_with("linear:", "[5, 7]"));

  EXPECT_EQ(state_of(model), before);
  EXPECT_EQ(model.training_state().at("2.step").item(), 1);
  EXPECT_EQ(values_of(model.parameters()[0].grad()), gradient);
  EXPECT_EQ(model.device(), Device::cpu());
  EXPECT_FALSE(model.training());
  EXPECT_NO_THROW(tape.backward(loss));
}

}  // namespace
}  // namespace reel::testing
