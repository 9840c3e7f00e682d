#include "reel/train/supervised.h"

#include <numeric>

#include "reel/core/context.h"
#include "reel/core/fail.h"
#include "reel/core/integers.h"
#include "reel/data/split.h"
#include "reel/data/subset.h"
#include "reel/distributed/mpi.h"
#include "reel/io/text.h"
#include "reel/kernels/random_tensors.h"
#include "reel/nn/layer_origins.h"
#include "reel/nn/output_plan.h"
#include "reel/train/predict.h"
#include "reel/train/supervised_loss.h"
#include "reel/train/validation.h"

#include "language/probes.h"
#include "language/recipes.h"
#include "vision/head.h"

namespace reel {
namespace {

void check_regression(const Recipe& recipe, const TrainingData& data, const Shape& sample,
                      nn::Output output) {
  if (sample.numel() != data.outputs) {
    fail("the model gives {} for a sample, but the targets are {}; end it with linear(classes)",
         to_string(sample), to_string(Shape{data.outputs}));
  }
  const LossKind kind = loss_kind(recipe.loss);
  if (kind == LossKind::softmax && data.outputs == 1) {
    fail(
        "{} is for classes, but the target is taken as a number to predict; use --loss "
        "mse, or --task classification",
        recipe.loss);
  }
  const auto [mean, scale] = target_scale(data.preprocessing);
  if ((mean != 0 || scale != 1) && (kind != LossKind::values || output != nn::Output::logits)) {
    fail(
        "a table's target is standardised, so it needs --loss mse and a model without a last "
        "sigmoid or softmax; or pass --task classification");
  }
}

void check_classification(const Recipe& recipe, const TrainingData& data, const Shape& sample,
                          nn::Output output) {
  if (sample.size() != 1) {
    fail(
        "the model gives {} for a sample, but classes need one number each; end it with flatten "
        "linear(classes)",
        to_string(sample));
  }
  if (sample[0] >= data.outputs) return;
  if (sample[0] > 1 || data.outputs > 2) {
    fail(
        "the data has {} classes, but the model's last layer is {} wide; end it with "
        "linear(classes){}",
        data.outputs, sample[0], sample[0] == 1 ? ", or pass --task regression" : "");
  }
  const LossKind kind = loss_kind(recipe.loss);
  if (kind != LossKind::sigmoid && (kind != LossKind::values || output != nn::Output::sigmoid)) {
    fail("a single output for two classes needs --loss bce; or end the model with linear(classes)");
  }
}

void check_language(const Recipe& recipe, const TrainingData& data, const Shape& sample,
                    nn::Output output) {
  if (sample.size() != 2 || sample[0] != data.input[0] || sample[1] < data.outputs ||
      output != nn::Output::logits) {
    fail(
        "the model gives {} for {} tokens, but a language model needs {} logits at each; start it "
        "with embedding(classes, WIDTH), and end it with linear(classes)",
        to_string(sample), data.input[0], data.outputs);
  }
  if (loss_kind(recipe.loss) != LossKind::softmax) {
    fail("a language model trains on cross-entropy, not on {}", recipe.loss);
  }
}

void check_segmentation(const Recipe& recipe, const TrainingData& data, const Shape& sample,
                        nn::Output /*output*/) {
  if (data.input.size() != 3)
    fail("segmentation is for images, not for samples of {}", to_string(data.input));
  const Shape wanted{data.outputs, data.input[1], data.input[2]};
  if (sample != wanted) {
    fail(
        "the model gives {} for a sample, but the masks need {}; choose unet, or end it with "
        "conv(classes, kernel=1)",
        to_string(sample), to_string(wanted));
  }
  if (loss_kind(recipe.loss) != LossKind::softmax)
    fail("masks train on cross-entropy, not on {}", recipe.loss);
}

void freeze_scopes(nn::Model& model, const Recipe& recipe) {
  if (recipe.fixed_statistics) model.pin_eval();
  if (recipe.freeze.empty()) return;
  const std::string head = head_of(model);
  for (const std::string& name : recipe.freeze) {
    if (name != backbone_name) {
      model.freeze(name);
      model.pin_eval(name);
      continue;
    }
    for (const auto& [own, parameter] : model.named_parameters()) {
      const std::string scope = scope_path::parent(own);
      if (scope == head) continue;
      parameter.set_requires_grad(false);
      if (!scope.empty()) model.pin_eval(scope);
    }
  }
  if (std::ranges::none_of(model.parameters(), &Parameter::requires_grad)) {
    fail("all of the model is frozen, so there is nothing to train");
  }
}

Batch fake_masks(const TrainingData& data, std::uint64_t seed, std::int64_t rows, Device device) {
  const Shape& image = data.input;
  return {fake_batch({rows, image[0], image[1], image[2]}, {.seed = seed, .device = device}).x,
          randint({rows, image[1], image[2]}, 0, data.outputs,
                  RandomStream(seed) / "fake" / "targets", device)};
}

Batch fake_tokens(const Shape& shape, std::int64_t vocabulary, std::uint64_t seed, Device device) {
  const RandomStream stream = RandomStream(seed) / "fake";
  return {randint(shape, 0, vocabulary, stream / "inputs", device),
          randint(shape, 0, vocabulary, stream / "targets", device)};
}

TrainingData with_validation(TrainingData data, const FitOptions& options) {
  if (data.version == 1 || data.validation || !data.test || !needs_validation(options)) return data;
  if (data.task == Task::language) {
    fail("to choose by a text, open it with a validation_ratio; its training rows overlap");
  }
  RowSplit split = split_rows(*data.train, default_validation_ratio, options.seed);
  if (split.test.empty()) return data;
  data.validation = std::make_shared<Subset>(data.train, std::move(split.test));
  data.train = std::make_shared<Subset>(data.train, std::move(split.train));
  return data;
}

void check_class_settings(const Recipe& recipe, const TrainingData& data) {
  const std::vector<double>& weights = recipe.class_weights;
  if (data.task == Task::language && !weights.empty()) fail("a text takes no class weights");
  if (data.task == Task::regression && (!weights.empty() || recipe.label_smoothing != 0)) {
    fail(
        "class weights and label smoothing are for classes, but the target is a number; see "
        "--task");
  }
  if (!weights.empty() && std::ssize(weights) != data.outputs) {
    fail("there are {} class weights for the {} classes {}", weights.size(), data.outputs,
         list_of(data.class_names, 8));
  }
}

bool needs_all_scores(const Recipe& recipe) {
  const std::string twin = validation_twin(recipe.fit.monitor.score);
  return recipe.tracks_all_scores || std::ranges::any_of(by_name({}), [&](const auto& score) {
           return score.first != "accuracy" && twin == "validation_" + score.first;
         });
}

Scores evaluate_fully(const ModelInfo& info, const nn::Model& model, const Loss& loss,
                      const Dataset& rows, const EvaluateOptions& options) {
  Scores scores = evaluate(model, loss, rows, options);
  if (model.device().is_dry_run()) return scores;
  const std::int64_t batch_size = ceil_div(options.batch_size, options.parallel.ranks.size());
  const mpi::KeepAlive alive;
  for (const auto& [name, value] : by_name(score(model, info, rows, batch_size))) {
    if (value) scores.try_emplace(options.split + '_' + name, *value);
  }
  return scores;
}

}  // namespace

std::vector<double> balanced_class_weights(const TrainingData& data) {
  std::vector<double> weights(data.class_names.size());
  if (!data.train || weights.empty())
    fail("balanced class weights need training rows with classes");
  for (std::int64_t row = 0; row < data.train->size(); ++row) {
    const std::vector<std::int64_t> classes =
        data.task == Task::segmentation ? data.train->batch({&row, 1}).y.to_vector<std::int64_t>()
                                        : std::vector{data.train->class_of(row).value_or(0)};
    for (const std::int64_t each : classes) ++weights.at(each);
  }
  const double mean = std::reduce(weights.begin(), weights.end()) /
                      double(std::ssize(weights) - std::ranges::count(weights, 0));
  for (double& weight : weights) weight = weight > 0 ? mean / weight : 1;
  return weights;
}

nn::Model make_model(const Recipe& recipe, const TrainingData& data, nn::ModelOptions options,
                     const nn::Vocabulary& words) {
  if (recipe.input != data.input) {
    fail(
        "make_model: the recipe takes samples of shape {}, but the data has {}; call "
        "reshape_samples",
        to_string(recipe.input), to_string(data.input));
  }
  const nn::Description description{recipe.description, recipe.input, data.outputs};
  const OutputPlan plan = plan_output(description, words);
  auto check = check_classification;
  if (data.task == Task::regression) check = check_regression;
  if (data.task == Task::language) check = check_language;
  if (data.task == Task::segmentation) check = check_segmentation;
  check(recipe, data, plan.shape, plan.output);
  check_class_settings(recipe, data);
  nn::Model model = nn::build_model(description, options, words);
  if (data.task == Task::language && !is_decoder(recipe.description) &&
      sees_later_tokens(model, data.outputs, data.input[0])) {
    fail(
        "the model sees the tokens that it should predict; give its attention causal=true, and "
        "leave out bidirectional layers and convolutions");
  }
  freeze_scopes(model, recipe);
  if (!recipe.buffers.empty()) {
    const Context scratch({.threads = 1});  // they only pass through
    model.load_state_dict(recipe.buffers, {.strict = false});
  }
  return model;
}

TrainingJob training_job(const Recipe& recipe, const TrainingData& data,
                         const nn::Vocabulary& words) {
  const TrainingData parts = with_validation(data, recipe.fit);
  // Fake targets are as the loss takes them, so that a step has nothing to convert.
  const bool takes_indices = loss_kind(recipe.loss) == LossKind::softmax;
  TrainingJob job{
      .make_model =
          [=](Device device) { return make_model(recipe, data, {.device = device}, words); },
      .make_optimizer =
          [=](const nn::Model& model) { return make_optimizer(model, recipe.optimizer); },
      .make_loss = [=](const nn::Model& model) { return loss_for(recipe, model.output()); },
      .options = recipe.fit,
      .train = parts.train,
      .validation = parts.validation,
      .test = parts.test,
      .fake = {recipe.input, takes_indices ? data.outputs : 0, data.outputs,
               recipe.loss == "bce" ? 1 / double(std::max<std::int64_t>(data.outputs, 2)) : 0},
      .version = data.version,
      .classification = data.task == Task::classification || data.task == Task::segmentation};
  if (data.task == Task::segmentation)
    job.make_batch = std::bind_front(fake_masks, data, recipe.fit.seed);
  if (data.task == Task::language) {
    job.make_batch = [context = data.input[0], vocabulary = data.outputs, seed = recipe.fit.seed](
                         std::int64_t rows, Device device) {
      return fake_tokens({rows, context}, vocabulary, seed, device);
    };
  } else if (data.train && needs_all_scores(recipe)) {
    job.evaluate = std::bind_front(evaluate_fully, model_info(recipe, data));
  }
  return job;
}

FitResult train(nn::Model& model, const Recipe& recipe, const TrainingData& data) {
  TrainingData settled = data;
  if (data.train) settled.version = data_version_for(recipe.fit, data.version);
  return train(model, training_job(recipe, settled));
}

std::int64_t peak_bytes(const Recipe& recipe, const TrainingData& data, Device device,
                        const nn::Vocabulary& words) {
  return peak_bytes(training_job(recipe, data, words), device);
}

ModelInfo model_info(const Recipe& recipe, const TrainingData& data) {
  ModelInfo info{
      {recipe.description, recipe.input, data.outputs}, data.preprocessing, data.class_names};
  info.preprocessing[stored_loss_key] = recipe.loss;
  const std::string example = loss_examples.at(static_cast<int>(loss_kind(recipe.loss)));
  if (example != recipe.loss) info.preprocessing[stored_loss_kind_key] = example;
  info.plugins = nn::plugins_of(recipe.description);
  return info;
}

}  // namespace reel
