#include "reel/train/supervised.h"

#include "reel/autograd/ops.h"
#include "reel/core/fail.h"
#include "reel/data/subset.h"
#include "reel/kernels/tensors.h"
#include "reel/train/memory.h"
#include "reel/train/replay.h"

#include "batch/fit_job.h"
#include "fit/batches.h"
#include "output_plan.h"
#include "parallel/replica.h"
#include "supervised_loss.h"
#include "validation_options.h"

namespace reel {
namespace {

void check_regression(const Recipe& recipe, const TrainingData& data, const Shape& sample,
                      nn::Output output) {
  if (sample.numel() != data.outputs) {
    fail("the model gives {} for a sample, but the targets are {}; end it with linear(classes)",
         to_string(sample), to_string(Shape{data.outputs}));
  }
  if (recipe.loss == "cross-entropy" && data.outputs == 1) {
    fail(
        "cross-entropy is for classes, but the target is taken as a quantity; use --loss mse, or "
        "--task classification");
  }
  const auto [mean, scale] = target_scale(data.preprocessing);
  if ((mean != 0 || scale != 1) && (recipe.loss != "mse" || output != nn::Output::logits)) {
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
  if (recipe.loss != "bce" && (recipe.loss != "mse" || output != nn::Output::sigmoid)) {
    fail("a single output for two classes needs --loss bce; or end the model with linear(classes)");
  }
}

TrainingData with_validation(TrainingData data, const FitOptions& options) {
  if (data.version == 1 || data.validation || !data.test || !needs_validation(options)) return data;
  RowSplit split = split_rows(*data.train, default_validation_ratio, options.seed);
  if (split.test.empty()) return data;
  data.validation = std::make_shared<Subset>(data.train, std::move(split.test));
  data.train = std::make_shared<Subset>(data.train, std::move(split.train));
  return data;
}

FitOptions with_evaluation(FitOptions options, const Loss& loss, const TrainingData& data) {
  if (data.version > 1) watch_validation(options, data.validation != nullptr);
  if (!data.test && !data.validation) return options;
  const EvaluateOptions common{
      .batch_size = options.micro_batch_size > 0
                        ? options.micro_batch_size * workers_of(options.parallel)
                        : options.batch_size,
      .classification = data.task == Task::classification,
      .parallel = options.parallel};
  options.evaluate = [loss, &data, common](const nn::Model& model) {
    Scores scores;
    for (const auto& [name, rows] :
         {std::pair("validation", data.validation), {"test", data.test}}) {
      EvaluateOptions evaluation = common;
      evaluation.split = name;
      if (rows) scores.merge(evaluate(model, loss, *rows, evaluation));
    }
    return scores;
  };
  return options;
}

// Its targets are as the loss takes them, so that a step has nothing to convert.
Batches fake_batches_for(const nn::Model& model, const Recipe& recipe, const TrainingData& data) {
  Shape shape = recipe.input;
  shape.insert(0, recipe.fit.batch_size);
  const bool has_indices = recipe.loss == "cross-entropy";
  return fake_batches(shape,
                      {.classes = has_indices ? data.outputs : 0,
                       .outputs = data.outputs,
                       .seed = recipe.fit.seed,
                       .device = model.device()},
                      recipe.fit);
}

}  // namespace

Loss loss_for(const Recipe& recipe, nn::Output output) {
  const bool takes_indices = recipe.loss == "cross-entropy";
  return replayable(
      [takes_indices, loss = make_loss(recipe.loss, output)](const Var& logits, const Var& target) {
        const Tensor& outputs = logits.value();
        if (is_floating(target.value().dtype())) {
          return loss(logits, reshape(target.value(), outputs.shape()));
        }
        if (takes_indices) return loss(logits, target);
        const Var column = target.value().unsqueeze(1);
        const std::int64_t width = outputs.size(1);
        const Var hot = width == 1 ? column : column == Var(arange(width, outputs.device()));
        return loss(logits, cast(hot.value(), outputs.dtype()));
      });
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
  const auto check = data.task == Task::regression ? check_regression : check_classification;
  check(recipe, data, plan.shape, plan.output);
  return nn::build_model(description, options, words);
}

FitResult train(nn::Model& model, const Recipe& recipe, const TrainingData& data) {
  nn::Optimizer optimizer = make_optimizer(model, recipe.optimizer);
  const Loss loss = loss_for(recipe, model.output());
  if (!data.train)
    return fit(model, optimizer, loss, fake_batches_for(model, recipe, data), recipe.fit);
  FitOptions options = recipe.fit;
  TrainingData parts = data;
  parts.version = settle_data_version(options, data.version);
  parts = with_validation(parts, options);
  return fit(model, optimizer, loss, *parts.train, with_evaluation(options, loss, parts));
}

void rehearse(const Recipe& recipe, const TrainingData& data, Device device,
              const nn::Vocabulary& words) {
  nn::Model model = make_model(recipe, data, {.device = device}, words);
  nn::Optimizer optimizer = make_optimizer(model, recipe.optimizer);
  const Loss loss = loss_for(recipe, model.output());
  if (data.train) {
    const TrainingData parts = with_validation(data, recipe.fit);
    rehearse_fit(model, optimizer, loss, *parts.train, parts.train->size(),
                 with_evaluation(recipe.fit, loss, parts));
  } else {
    rehearse_fit(model, optimizer, loss, fake_batches_for(model, recipe, data), recipe.fit);
  }
}

std::int64_t peak_bytes(const Recipe& recipe, const TrainingData& data, Device device,
                        const nn::Vocabulary& words) {
  return peak_bytes(device, [&](Device twin) { rehearse(recipe, data, twin, words); });
}

ModelInfo model_info(const Recipe& recipe, const TrainingData& data) {
  ModelInfo info{
      {recipe.description, recipe.input, data.outputs}, data.preprocessing, data.class_names};
  info.preprocessing[stored_loss_key] = recipe.loss;
  return info;
}

}  // namespace reel
