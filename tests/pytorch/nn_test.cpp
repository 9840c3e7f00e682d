// Layers, optimizers and schedules agree with PyTorch. make_fixtures.py has the other side.
#include <optional>

#include <gmock/gmock.h>

#include "reel/autograd/tape.h"
#include "reel/kernels/tensors.h"
#include "reel/nn/clip.h"
#include "reel/nn/layers.h"
#include "reel/nn/model.h"
#include "reel/nn/plateau.h"
#include "reel/nn/recurrent.h"
#include "reel/nn/transformer.h"

#include "fixture.h"
#include "support/errors.h"

namespace reel::testing {
namespace {

using namespace nn;

Model make_model(Layer (*build)(const Scope&), const Fixture& fixture) {
  Model model(build, {.dtype = fixture.options().dtype, .device = fixture.options().device});
  model.load_state_dict(fixture.starting_with("before."));
  return model;
}

struct LayerCase {
  const char* name;
  Layer (*build)(const Scope&);
};

Layer small_network(const Scope& s) {
  return Sequential{Conv2d(s / 0, 1, 2, {.padding = 1, .bias = false}), BatchNorm(s / 1, 2),
                    [](const Var& x) { return flatten(max_pool2d(relu(x), 2)); },
                    Linear(s / 5, 8, 3)};
}

Layer to_its_start(const CrossAttention& attention) {
  return [=](const Var& x) { return attention(slice(x, 1, 0, 2), x); };
}

template <class Stack>
Layer with_state_and_lengths(const Scope& s) {
  return [stack = Stack(s, 2, 2, {.layers = 2, .bidirectional = true})](const Var& x) {
    const Var h = transpose(x, 0, 1);
    const auto [output, last] = stack.run(x, {h, std::is_same_v<Stack, Lstm> ? -h : Var()},
                                          Tensor::from<std::int64_t>({2, 4, 1}).to(x.device()));
    Vars parts{flatten(output, 0), flatten(last.h, 0)};
    if (last.c.defined()) parts.push_back(flatten(last.c, 0));
    return cat(parts);
  };
}

// clang-format off
#define REEL_LAYER(name, ...) {name, [](const Scope& s) -> Layer { return __VA_ARGS__; }}
// clang-format on

constexpr LayerCase layer_cases[] = {
    REEL_LAYER("linear", Linear(s, 4, 3)),
    REEL_LAYER("linear_relu_no_bias", Linear(s, 4, 3, {false, Activation::relu})),
    REEL_LAYER("conv1d", Conv1d(s, 2, 3, {})),
    REEL_LAYER("conv1d_options", Conv1d(s, 4, 2, {2, 2, 1, 3, 2, false})),
    REEL_LAYER("conv2d", Conv2d(s, 2, 2, {})),
    REEL_LAYER("conv2d_options",
               Conv2d(s, 2, 4, {{2, 3}, {2, 1}, {0, 2}, {1, 2}, 2, false, Activation::sigmoid})),
    REEL_LAYER("batch_norm1d", BatchNorm(s, 3)),
    REEL_LAYER("batch_norm2d_options", BatchNorm(s, 2, {0.3, 0.01, Activation::relu})),
    REEL_LAYER("layer_norm", LayerNorm(s, {2, 3})),
    REEL_LAYER("layer_norm_no_bias", LayerNorm(s, {4}, {.eps = 0.01, .bias = false})),
    REEL_LAYER("layer_norm_not_affine", LayerNorm(s, {4}, {.elementwise_affine = false})),
    REEL_LAYER("dropout_none", Dropout(s, 0)),
    REEL_LAYER("dropout_all", Dropout(s, 1)),
    REEL_LAYER("embedding", Embedding(s, 4, 3)),
    REEL_LAYER("sequential", small_network(s)),
    REEL_LAYER("rms_norm", RmsNorm(s, {4}, {.eps = 0.01})),
    REEL_LAYER("embedding_padded", Embedding(s, 3, 2, {.padding_idx = 1})),
    REEL_LAYER("self_attention", SelfAttention(s, 4, {.heads = 2, .causal = true})),
    REEL_LAYER("cross_attention", to_its_start(CrossAttention(s, 4, {.heads = 2}))),
    REEL_LAYER("transformer",
               checkpointed(s, TransformerBlock(s, 4, {{.heads = 2, .causal = true}}))),
    REEL_LAYER("transformer_norm_last",
               TransformerBlock(s, 4, {{.heads = 2, .bias = false}, 5, relu, false})),
    REEL_LAYER("lstm", Lstm(s, 2, 3, {.bias = false})),
    REEL_LAYER("gru", Gru(s, 2, 3, {.bias = false})),
    REEL_LAYER("lstm_stacked", with_state_and_lengths<Lstm>(s)),
    REEL_LAYER("gru_stacked", with_state_and_lengths<Gru>(s)),
};

void check_layer(const LayerCase& layer, TensorOptions options) {
  const Fixture fixture("layers", layer.name, options);
  Model model = make_model(layer.build, fixture);
  const Parameter variable = fixture.has("x.grad") ? Parameter(fixture["x"]) : Parameter();
  const Var x = variable.defined() ? Var(variable) : fixture["x"];
  {
    Tape tape;
    const Var y = model(x);
    fixture.expect("y", y.value());
    tape.backward(y, fixture["dy"]);
  }
  if (variable.defined()) fixture.expect("x.grad", variable.grad());
  for (const auto& [name, parameter] : model.named_parameters()) {
    fixture.expect(name + ".grad", parameter.grad());
  }
  model.eval();
  fixture.expect("evaluated", model(x).value());
  for (const auto& [name, buffer] : fixture.starting_with("after.")) {
    fixture.expect("after." + name, model.state_dict().at(name));
  }
  if (model.parameters().empty()) return;
  const Device twin = options.device.dry_run();
  EXPECT_THAT([&] { model(x.value().to(twin)); }, fails_with(to_string(twin), ".to()"));
}

using Parameters = std::vector<Parameter>;

struct TrainingCase {
  const char* name;
  Optimizer (*make_optimizer)(const Parameters&);
  Schedule schedule = {};
  std::optional<PlateauOptions> plateau = {};
  double clip_norm = 0;
  double clip_value = 0;
  int passes = 1;
  bool frozen = false;
};

// clang-format off
#define REEL_OPTIMIZER(Kind, ...) \
  [](const Parameters& parameters) -> Optimizer { return Kind(parameters, __VA_ARGS__); }
// clang-format on

constexpr auto sgd = REEL_OPTIMIZER(Sgd, {.lr = 0.1});
constexpr auto momentum = REEL_OPTIMIZER(Sgd, {.lr = 0.1, .momentum = 0.9});
constexpr auto adam = REEL_OPTIMIZER(Adam, {.lr = 0.1});
constexpr auto adamw = REEL_OPTIMIZER(AdamW, {.lr = 0.1});

constexpr TrainingCase training_cases[] = {
    {"sgd_defaults", REEL_OPTIMIZER(Sgd, {})},
    {"sgd", sgd},
    {"sgd_momentum", momentum},
    {"sgd_weight_decay", REEL_OPTIMIZER(Sgd, {.lr = 0.1, .momentum = 0.9, .weight_decay = 0.1})},
    {"sgd_nesterov", REEL_OPTIMIZER(Sgd, {0.1, 0.9, 0.1, /*nesterov=*/true})},
    {"adam_defaults", REEL_OPTIMIZER(Adam, {})},
    {"adam_options", REEL_OPTIMIZER(Adam, {0.1, {0.8, 0.95}, 1e-3, 0.1})},
    {"adamw_defaults", REEL_OPTIMIZER(AdamW, {})},
    {"adamw_options",
     REEL_OPTIMIZER(AdamW, {.lr = 0.1, .betas = {0.8, 0.95}, .weight_decay = 0.3})},
    {"rmsprop_defaults", REEL_OPTIMIZER(Rmsprop, {})},
    {"rmsprop_options", REEL_OPTIMIZER(Rmsprop, {0.05, 0.9, 1e-3, 0.1, 0.5})},
    {.name = "clip_norm", .make_optimizer = momentum, .clip_norm = 2.5},
    {.name = "clip_value", .make_optimizer = adam, .clip_value = 0.3},
    {.name = "accumulation", .make_optimizer = adam, .passes = 2},
    {.name = "accumulation_clipped", .make_optimizer = sgd, .clip_norm = 1, .passes = 4},
    {.name = "frozen", .make_optimizer = adamw, .frozen = true},
    {"warmup", sgd, ConstantLr{.warmup_steps = 4}},
    {"linear", momentum, LinearLr{.total_steps = 8, .min_lr = 0.01}},
    {"linear_warmup", sgd, LinearLr{.total_steps = 10, .warmup_steps = 3}},
    {"cosine", adam, CosineLr{.total_steps = 10, .min_lr = 0.01}},
    {"cosine_warmup", sgd, CosineLr{.total_steps = 10, .warmup_steps = 3}},
    {"step", adamw, StepLr{.step_size = 3, .gamma = 0.5}},
    {"one_cycle_sgd", momentum, OneCycleLr{10}},
    {"one_cycle_adam", adam, OneCycleLr{10}},
    {"one_cycle_rmsprop", REEL_OPTIMIZER(Rmsprop, {.lr = 0.05, .momentum = 0.5}), OneCycleLr{10}},
    {"one_cycle_options", momentum, OneCycleLr{12, 0.45, 5, 10, /*cycle_momentum=*/false}},
    {"plateau", adam, {}, PlateauOptions{.factor = 0.5, .patience = 1}},
    {"plateau_options", sgd, {}, PlateauOptions{false, 0.5, 1, 0.1, 1, 0.03}},
    {"plateau_maximize", sgd, {}, PlateauOptions{.maximize = true, .factor = 0.5, .patience = 1}},
};

Layer three_four_two(const Scope& s) {
  return Sequential{Linear(s / 0, 3, 4), [](const Var& x) { return tanh(x); }, Linear(s / 2, 4, 2)};
}

void accumulate_gradients(const Model& model, const Var& x, const Var& target, int passes) {
  const std::int64_t rows = x.size(0) / passes;
  for (std::int64_t first = 0; first < x.size(0); first += rows) {
    const auto part = [&](const Var& all) { return slice(all, 0, first, first + rows); };
    Tape tape;
    tape.backward(mse_loss(model(part(x)), part(target)) / passes);
  }
}

void check_training(const TrainingCase& run, TensorOptions options) {
  const Fixture start("training", "start", options);
  Model model = make_model(three_four_two, start);
  if (run.frozen) model.freeze("0");
  Optimizer optimizer = run.make_optimizer(model.parameters());
  optimizer.set_schedule(run.schedule);
  ReduceLrOnPlateau plateau(optimizer, run.plateau.value_or(PlateauOptions{}));

  const Tensor scores = Fixture("training", "start", {DType::float64})["scores"];
  std::vector<double> rates;
  for (std::int64_t step = 0; step < scores.size(0); ++step) {
    rates.push_back(optimizer.lr());
    accumulate_gradients(model, start["x"].select(0, step), start["target"].select(0, step),
                         run.passes);
    if (run.clip_norm > 0) clip_grad_norm(model.parameters(), run.clip_norm);
    if (run.clip_value > 0) clip_grad_value(model.parameters(), run.clip_value);
    optimizer.step();
    if (run.plateau) plateau.step(scores.select(0, step).item<double>());
  }
  std::vector<Var> weights;
  for (const Parameter& parameter : model.parameters()) weights.push_back(flatten(parameter, 0));

  const Fixture fixture("training", run.name, options);
  fixture.expect("weights", cat(weights).value());
  fixture.expect("rates", cast(Tensor::from(rates), options.dtype).to(options.device));
}

const bool layers_are_registered = [] {
  for (const LayerCase& layer : layer_cases) {
    add_test("PyTorchLayer", layer.name, std::bind_front(check_layer, layer));
  }
  for (const TrainingCase& run : training_cases) {
    add_test("PyTorchTraining", run.name, std::bind_front(check_training, run));
  }
  return true;
}();

TEST(PyTorchFixtures, EachLayerAndRunHasACase) {
  std::vector<std::string> layers;
  for (const LayerCase& layer : layer_cases) layers.emplace_back(layer.name);
  EXPECT_THAT(layers, ::testing::UnorderedElementsAreArray(Fixture::names_in("layers")));

  std::vector<std::string> runs{"start"};
  for (const TrainingCase& run : training_cases) runs.emplace_back(run.name);
  EXPECT_THAT(runs, ::testing::UnorderedElementsAreArray(Fixture::names_in("training")));
}

}  // namespace
}  // namespace reel::testing
