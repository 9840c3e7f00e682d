#include "reel/nn/model.h"

#include <cmath>

#include "reel/autograd/tape.h"
#include "reel/core/context.h"
#include "reel/nn/layers.h"

#include "models.h"
#include "support/errors.h"
#include "support/tensors.h"

namespace reel::testing {
namespace {

using nn::Model;
using nn::Scope;

struct Net {
  nn::Conv2d conv;
  nn::BatchNorm norm;
  nn::Linear head;
  nn::Buffer offset;

  explicit Net(const Scope& scope)
      : conv(scope / "body" / 0, 2, 4, {.kernel = {3, 2}, .groups = 2, .bias = false}),
        norm(scope / "body" / 1, 4),
        head(scope / "head", 8, 3),
        offset(scope.constant(floats({1, 2, 3}))) {}

  Var operator()(const Var& x) const { return head(flatten(norm(conv(x)))) + offset.value(); }
};

Model make_net(nn::ModelOptions options = {}) {
  return Model([](const Scope& scope) { return Net(scope); }, options);
}

/// A model whose layer does nothing, for a look at what `take` gets from its scope.
Model with_state(const std::function<void(const Scope&)>& take, nn::ModelOptions options = {}) {
  const auto build = [&](const Scope& scope) {
    take(scope);
    return [](const Var& x) { return x; };
  };
  return Model(build, options);
}

Tensor images(TensorOptions options = {}) { return noise({5, 2, 3, 3}, options); }

TEST(Model, NamesAndShapesItsStateAsPyTorchDoes) {
  const Model model = make_net();
  EXPECT_EQ(shapes_of(model), Shapes({{"body.0.weight", {4, 1, 3, 2}},
                                      {"body.1.weight", {4}},
                                      {"body.1.bias", {4}},
                                      {"body.1.running_mean", {4}},
                                      {"body.1.running_var", {4}},
                                      {"body.1.num_batches_tracked", {}},
                                      {"head.weight", {3, 8}},
                                      {"head.bias", {3}}}));
  std::vector<std::int64_t> sizes;
  for (const Parameter& parameter : model.parameters()) sizes.push_back(parameter.value().numel());
  EXPECT_THAT(sizes, ::testing::ElementsAre(24, 4, 4, 24, 3));
  EXPECT_EQ(model.parameter_count(), 59);
}

TEST(Model, StartsFromPyTorchsDistributions) {
  StateValues state = state_of(with_state([](const Scope& scope) {
    const nn::Linear linear(scope / "linear", 100, 500);
    const nn::Conv2d conv(scope / "conv", 8, 500, {.kernel = {2, 8}, .groups = 2});
    const nn::BatchNorm norm(scope / "norm", 2);
  }));
  for (const auto& [name, bound] : {std::pair{"linear.weight", 0.1},
                                    {"linear.bias", 0.1},
                                    {"conv.weight", 0.125},
                                    {"conv.bias", 0.125}}) {
    const auto [low, high] = std::ranges::minmax(state[name]);
    EXPECT_NEAR(low, -0.99 * bound, 0.010001 * bound) << name;
    EXPECT_NEAR(high, 0.99 * bound, 0.010001 * bound) << name;
  }
  EXPECT_NE(state["linear.weight"][0], state["linear.bias"][0]);
  EXPECT_THAT(state["norm.weight"], are({1, 1}));
  EXPECT_THAT(state["norm.bias"], are({0, 0}));
  EXPECT_THAT(state["norm.running_mean"], are({0, 0}));
  EXPECT_THAT(state["norm.running_var"], are({1, 1}));
  EXPECT_THAT(state["norm.num_batches_tracked"], are({0}));
}

TEST(Model, FirstValuesDependOnSeedAndNameAlone) {
  const StateValues state = state_of(make_net());
  EXPECT_EQ(state_of(make_net({.dtype = DType::float64})), state);
  EXPECT_NE(state_of(make_net({.seed = 1})).at("head.weight"), state.at("head.weight"));

  const StateValues others = state_of(with_state([](const Scope& scope) {
    const nn::Linear tail(scope / "tail", 8, 3);
    (scope / "head").parameter("weight", {3, 8}, nn::init::fan_in(8), {1, 0});
    EXPECT_NE((scope / "head").random().key(), (scope / "tail").random().key());
  }));
  EXPECT_EQ(others.at("head.weight"), state.at("head.weight"));
  EXPECT_NE(others.at("tail.weight"), state.at("head.weight"));
}

TEST(Model, GivesFloatsItsDtypeAndLeavesIntegers) {
  const Model model = make_net({.dtype = DType::float64});
  EXPECT_EQ(model(images({DType::float64})).dtype(), DType::float64);
  EXPECT_EQ(model.state_dict().at("body.1.num_batches_tracked").dtype(), DType::int64);
  const auto tenth = [](const Scope& scope) { scope.parameter("p", {}, nn::init::constant(0.1)); };
  EXPECT_THAT(state_of(with_state(tenth, {.dtype = DType::float64})).at("p"), are({0.1}));
}

TEST(Model, ExplainsBadState) {
  const auto building = [](const std::function<void(const Scope&)>& take) {
    return [=] { with_state(take); };
  };
  const nn::Init zero = nn::init::constant(0);
  const nn::Init one_value = [](const Shape&, RandomStream) { return ones({1}); };
  EXPECT_THAT(building([&](const Scope& scope) {
                (scope / "a").parameter("b", {1}, zero);
                scope.buffer("a.b", ones({1}));
              }),
              fails_with("'a.b'", "already"));
  EXPECT_THAT(building([&](const Scope& s) { s.parameter("", {1}, zero); }), fails_with("empty"));
  EXPECT_THAT(building([&](const Scope& s) { s.parameter("p", {2}, one_value); }),
              fails_with("parameter p", "[1]", "[2]"));
  EXPECT_THAT(building([&](const Scope& s) { s.parameter("p", {2, 2}, zero, {1, 1}); }),
              fails_with("[1, 1]"));
  EXPECT_THAT(building([](const Scope& s) { s.buffer("b", {}); }), fails_with("undefined"));
  EXPECT_THAT(building([](const Scope& s) { return nn::Linear(s, -1, 2); }),
              fails_with("negative"));
  EXPECT_THAT(building([](const Scope& s) { return nn::Conv2d(s, 3, 4, {.groups = 2}); }),
              fails_with("3 input", "2 groups"));
  EXPECT_THAT([] { make_net({.dtype = DType::int32}); }, fails_with("int32"));
}

TEST(Model, ModeChoosesBatchNormsStatistics) {
  Model model(
      [](const Scope& scope) { return nn::BatchNorm(scope, 1, {.momentum = 0.5, .eps = 0}); });
  EXPECT_TRUE(model.training());
  EXPECT_THAT(values_of(model(floats({1, 7}, {2, 1})).value()), are({-1, 1}, 1e-6));

  model.eval();  // the running mean is now 2, and the variance (1 + 18) / 2
  const StateValues trained = state_of(model);
  EXPECT_NEAR(model(floats({5}, {1, 1})).item(), 3 / std::sqrt(9.5), 1e-6);
  EXPECT_EQ(state_of(model), trained);
  EXPECT_THAT(trained.at("num_batches_tracked"), are({1}));

  model.train();
  EXPECT_THAT([&] { model(floats({5}, {1, 1})); }, fails_with("more than one value per channel"));
}

TEST(Model, LoadsAnothersStateIntoItsOwnTensors) {
  const Model source = make_net({.seed = 1});
  source(images());
  Model model = make_net({.dtype = DType::float64});
  const Tensor filter = model.parameters()[0].value();

  auto state = source.state_dict();
  for (auto& [name, tensor] : state) tensor = contiguous(tensor);  // as a file holds them
  model.load_state_dict(state);
  EXPECT_EQ(state_of(model), state_of(source));
  EXPECT_EQ(values_of(filter), state_of(source).at("body.0.weight"));
}

TEST(Model, LoadsItsOwnTensorsInAnyArrangement) {
  Model model = make_net();
  StateValues expected = state_of(model);
  auto state = model.state_dict();
  std::swap(state["body.1.weight"], state["body.1.bias"]);
  std::swap(expected["body.1.weight"], expected["body.1.bias"]);
  model.load_state_dict(state);
  EXPECT_EQ(state_of(model), expected);
}

TEST(Model, StaysAsItWasIfTheStateDoesNotFit) {
  Model model = make_net();
  auto state = make_net({.seed = 1}).state_dict();
  state.erase("head.bias");
  state["head.weight"] = zeros({8, 3});
  state["stray"] = zeros({1});
  EXPECT_THAT([&] { model.load_state_dict(state); },
              fails_with("'head.bias' is missing", "'head.weight' is [3, 8]", "[8, 3]", "'stray'"));
  EXPECT_THAT([&] { model.load_state_dict({}); }, fails_with("and 4 more"));
  EXPECT_EQ(state_of(model), state_of(make_net()));
}

TEST(Model, LoadingBetweenForwardAndBackwardIsAnError) {
  Model model = make_net();
  Tape tape;
  const Var loss = sum(model(images()));
  model.load_state_dict(make_net({.seed = 1}).state_dict());
  EXPECT_THAT([&] { tape.backward(loss); }, fails_with("changed after the forward pass"));
}

TEST(Model, MovesEverythingThatItsLayersHold) {
  Context context;
  const Device other = Device().dry_run();
  Model model = make_net();
  const Parameter filter = model.parameters()[0];
  const Strides strides = filter.value().strides();
  model.to(other);
  EXPECT_EQ(model.device(), other);
  EXPECT_EQ(filter.value().device(), other);
  EXPECT_EQ(filter.value().strides(), strides);
  EXPECT_EQ(context.memory().live, 0);
  EXPECT_EQ(model(images({.device = other})).shape(), Shape({5, 3}));
  EXPECT_THAT([&] { model(images()); }, fails_with("dry run", ".to()"));

  EXPECT_THAT([&] { model.to(Device::cpu()); }, fails_with("no values"));
  EXPECT_EQ(model.device(), other);
}

}  // namespace
}  // namespace reel::testing
