#include "reel/train/named_models.h"

#include <algorithm>
#include <cmath>

#include "reel/core/fail.h"
#include "reel/core/integers.h"
#include "reel/core/registry.h"
#include "reel/data/sample_keys.h"
#include "reel/nn/output_plan.h"
#include "reel/train/fine_tuning.h"

#include "language/recipes.h"
#include "tabular.h"

namespace reel {
namespace {

std::int64_t rows_of(const TrainingData& data) { return data.train ? data.train->size() : 0; }

void expect_images(std::string_view name, const Shape& input) {
  if (input.size() == 3) return;
  fail(
      "{} is for images, but a sample has the shape {}; give it one such as --input-shape "
      "1,28,28, or choose mlp",
      name, to_string(input));
}

// Writes the description of a convolutional network, and follows the size of its images.
class Stack {
 public:
  Stack(std::string_view name, const Shape& input) {
    expect_images(name, input);
    side_ = std::min(input[1], input[2]);
  }

  std::int64_t side() const { return side_; }

  /// Layers that keep the size, or that shrink it by a window with this stride.
  Stack& add(std::string_view words, std::int64_t window = 1, std::int64_t stride = 1) {
    text_ += fmt::format("{} ", words);
    side_ = (side_ - window) / stride + 1;
    return *this;
  }
  /// On an image that is too small it does nothing, but the layers keep their numbers.
  Stack& pool(std::int64_t window) {
    if (side_ < window) return add("maxpool(1)");
    return add(window == 2 ? "maxpool(2)" : fmt::format("maxpool({}, stride=2)", window), window,
               2);
  }
  std::string end(std::string_view words) const {
    return fmt::format("{}flatten {}", text_, words);
  }

 private:
  std::string text_;
  std::int64_t side_;
};

Recipe mlp(const TrainingData& data) {
  const bool is_large = rows_of(data) >= 20'000;
  const double weight_decay = is_large || data.version > 1 ? 0.01 : 0.5;
  return {.description = fmt::format("2*[linear({}) silu] linear(classes)", is_large ? 256 : 128),
          .optimizer = {.name = "adamw", .lr = 0.001, .weight_decay = weight_decay},
          .fit = {.batch_size = is_large ? 128 : 32}};
}

Recipe cnn(const TrainingData& data) {
  Stack stack("cnn", data.input);
  std::int64_t channels = stack.side() > 32 ? 16 : 32;
  // In few steps, the running statistics would not get away from their first values.
  const bool is_short = data.version > 1 && rows_of(data) > 0 && rows_of(data) < 500;
  const char* norm = is_short ? "batchnorm(momentum=0.4)" : "batchnorm";
  do {
    stack.add(fmt::format("conv({}, padding=1, bias=false) {} relu", channels, norm)).pool(2);
    channels = std::min<std::int64_t>(2 * channels, 128);
  } while (stack.side() > 4);
  // Few images are learnt by heart, and without strong decay the logits then grow without bound.
  std::optional<double> weight_decay;
  if (data.version > 1 && rows_of(data) > 0)
    weight_decay = std::clamp(std::round(1e6 / double(rows_of(data))) / 100, 0.01, 5.0);
  return {.description = stack.end("dropout(0.3) linear(classes)"),
          .optimizer = {.name = "adamw", .lr = 0.002, .weight_decay = weight_decay},
          .fit = {.batch_size = 32,
                  .schedule = {.kind = ScheduleOptions::Kind::cosine, .warmup = 0.1}}};
}

Recipe digits_mlp(const TrainingData& /*data*/) {
  return {.description = "linear(72) hardtanh linear(36) silu linear(18) silu linear(classes)",
          .optimizer = {.name = "sgd", .lr = 0.2},
          .fit = {.batch_size = 64}};
}

Recipe small_cnn(const TrainingData& data) {
  Stack stack("small-cnn", data.input);
  stack.add("conv(32, padding=1) relu").pool(2).add("conv(64, padding=1) relu").pool(2);
  return {.description = stack.end("linear(128) relu linear(classes)"),
          .optimizer = {.name = "adam", .lr = 0.002},
          .fit = {.batch_size = 128}};
}

Recipe deep_conv(const TrainingData& data) {
  Stack stack("deep-conv", data.input);
  return {.description = stack.add("100*[conv(16, padding=1) relu]").end("linear(classes)"),
          .optimizer = {.name = "adam", .lr = 0.0003},
          .fit = {.batch_size = 64}};
}

Recipe alexnet(const TrainingData& data) {
  Stack stack("alexnet", data.input);
  stack.add("conv(64, kernel=11, stride=4) relu", 11, 4).pool(3);
  stack.add("conv(192, kernel=5, padding=2) relu").pool(3);
  stack.add("conv(384, padding=1) relu 2*[conv(256, padding=1) relu]").pool(3);
  return {.description = stack.end("2*[linear(4096) relu dropout(0.25)] linear(classes)"),
          .optimizer = {.name = "sgd", .lr = 0.01, .momentum = 0.9},
          .fit = {.batch_size = 32}};
}

Recipe vgg11(const TrainingData& data) {
  Stack stack("vgg11", data.input);
  stack.add("conv(64, padding=1) relu").pool(2).add("conv(128, padding=1) relu").pool(2);
  for (const int channels : {256, 512, 512}) {
    stack.add(fmt::format("2*[conv({}, padding=1) relu]", channels)).pool(2);
  }
  return {.description = stack.end("2*[linear(4096) relu] linear(classes)"),
          .optimizer = {.name = "sgd", .lr = 0.003, .momentum = 0.9},
          .fit = {.batch_size = 8}};
}

Recipe resnet18(const TrainingData& data) {
  expect_images("resnet18", data.input);
  return {.description = R"(resnet {"layers":[2,2,2,2]})",
          .optimizer = {.name = "sgd", .lr = 0.01, .momentum = 0.9, .weight_decay = 5e-4},
          .fit = {.batch_size = 16,
                  .schedule = {.kind = ScheduleOptions::Kind::cosine, .warmup = 0.1}}};
}

// Sides that do not halve three times are rounded up on the way down, and cropped on the way up.
Recipe unet(const TrainingData& data) {
  expect_images("unet", data.input);
  const bool is_odd = data.input[1] % 8 != 0 || data.input[2] % 8 != 0;
  const auto twice = [](int width) {
    return fmt::format("2*[conv({}, padding=1, bias=false) batchnorm relu]", width);
  };
  std::string level = twice(256);
  for (const int width : {128, 64, 32}) {
    level =
        fmt::format("{0} concat{1}[maxpool(2{2}) {3} convtranspose({4})] {0}", twice(width),
                    is_odd ? "(crop=true)" : "", is_odd ? ", ceil_mode=true" : "", level, width);
  }
  // A regression's targets are images too.
  const std::int64_t maps =
      std::max<std::int64_t>(data.outputs / (data.input[1] * data.input[2]), 1);
  if (data.task == Task::classification)
    fail("unet needs a mask for each image; give arrays whose y is [N, H, W]");
  return {
      .description = fmt::format("{} conv({}, kernel=1)", level,
                                 data.task == Task::regression ? std::to_string(maps) : "classes"),
      .optimizer = {.name = "adamw", .lr = 0.002},
      .fit = {.batch_size = 8,
              .epochs = std::clamp<std::int64_t>(
                  ceil_div(2000, std::max<std::int64_t>(rows_of(data), 1)), 2, 50),
              .schedule = {.kind = ScheduleOptions::Kind::cosine, .warmup = 0.1}}};
}

constexpr std::int64_t board_moves = 64 * 64;

Recipe chess_mlp(const TrainingData& data) {
  // The loss is a mean over the outputs, so the more there are, the smaller is each gradient.
  const double share = std::min(1.0, double(data.outputs) / board_moves);
  return {.description = "flatten linear(4096) relu linear(classes)",
          .loss = "bce",
          .optimizer = {.name = "sgd", .lr = 100 * share},
          .fit = {.batch_size = 256}};
}

Recipe chess_conv(const TrainingData& /*data*/) {
  return {.description =
              "8*[conv(128, padding=1) batchnorm relu] flatten linear(1024) relu linear(classes)",
          .loss = "bce",
          .optimizer = {.name = "adam", .lr = 0.001},
          .fit = {.batch_size = 64}};
}

using Entry = NamedRecipe;

std::vector<Entry> built_in_models() {
  const Shape board{7, 8, 8};
  return {
      {{"tabular", "embeddings and a small ensemble; the default for tables", {144}, 10},
       std::bind_front(tabular_recipe, "tabular")},
      {{"mlp", "two hidden layers", {144}, 10}, mlp},
      {{"cnn", "a stage with batch norm for each halving; the default for images", {3, 64, 64}, 10},
       cnn},
      {{"small-cnn", "two convolutions; the default for many small grey images", {1, 28, 28}, 10},
       small_cnn},
      {{"digits-mlp", "three narrow hidden layers", {144}, 10}, digits_mlp},
      {{"deep-conv", "100 convolutions, for measuring", {3, 28, 28}, 10}, deep_conv},
      {{"alexnet", "AlexNet", {3, 256, 256}, 1000}, alexnet},
      {{"vgg11", "VGG-11", {3, 256, 256}, 1000}, vgg11},
      {{"resnet18", "ResNet-18, from random weights", {3, 224, 224}, 10}, resnet18},
      {{"unet", "a U-Net; the default for masks", {3, 128, 128}, 4, Task::segmentation}, unet},
      {{"chess-mlp", "one hidden layer of 4096", board, board_moves}, chess_mlp},
      {{"chess-conv", "eight convolutions with batch norm", board, board_moves}, chess_conv},
  };
}

Registry<Entry>& models() {
  static Registry<Entry> registry("model", [] {
    std::vector<Registry<Entry>::Entry> entries;
    for (const auto& family : {built_in_models(), language_models()}) {
      for (const Entry& entry : family) entries.push_back({entry.model.name, entry});
    }
    return entries;
  }());
  return registry;
}

// Nothing for a description. A single word must be a name or a layer.
std::optional<Entry> find_entry(std::string_view text, const nn::Vocabulary& words) {
  const bool needs_configuration =
      text == "resnet" || text == "vit" || text == "dinov2" || text == "llama";
  const bool is_description = text.find_first_of(" \t\n([{") != std::string_view::npos ||
                              (words.contains(text) && !needs_configuration);
  return is_description ? models().find(text) : models().at(text);
}

bool starts_with_layer(std::string_view description, std::string_view type) {
  const std::size_t start = description.find_first_not_of(" \t\n0123456789*[");
  return start != std::string_view::npos && description.substr(start).starts_with(type);
}

// Arrays [N, L, width] are read as images of one channel, which a model of sequences takes by rows.
// Any other that starts with a linear layer is meant for flat samples.
Shape input_for(std::string_view description, const Shape& sample) {
  const auto has = [&](std::string_view type) {
    return description.find(type) != std::string_view::npos;
  };
  const bool has_rows = sample.size() == 2 || (sample.size() == 3 && sample[0] == 1);
  if (has_rows && !has("conv(") &&
      (has("lstm(") || has("gru(") || has("transformer(") || has("attention("))) {
    return {sample[sample.size() - 2], sample[sample.size() - 1]};
  }
  return starts_with_layer(description, "linear") ? Shape{sample.numel()} : sample;
}

std::string natural_loss(const OutputPlan& plan, Task task) {
  if (plan.output == nn::Output::softmax) return "cross-entropy";
  if (plan.output == nn::Output::sigmoid) return "bce";
  if (task == Task::regression) return "mse";
  return plan.shape.numel() == 1 ? "bce" : "cross-entropy";
}

// Enough passes to learn from a small data set, and five of a large one.
std::int64_t natural_epochs(const Recipe& recipe, const TrainingData& data) {
  if (rows_of(data) == 0) return 1;
  const std::int64_t samples = recipe.input.size() == 3 ? 10'000 : 100'000;
  return std::clamp<std::int64_t>(ceil_div(samples, rows_of(data)), 5, 100);
}

}  // namespace

std::vector<NamedModel> named_models() {
  std::vector<NamedModel> all;
  for (const auto& entry : models().entries()) all.push_back(entry.value.model);
  return all;
}

void register_model(const NamedModel& model, std::function<Recipe(const TrainingData&)> recipe) {
  models().add(model.name, {model, std::move(recipe)});
}

bool is_language_model(std::string_view name_or_description) {
  if (const auto entry = models().find(name_or_description))
    return entry->model.task == Task::language;
  return is_decoder(name_or_description) || starts_with_layer(name_or_description, "embedding");
}

std::string default_model(const TrainingData& data) {
  if (data.task == Task::language) return "gpt-tiny";
  if (data.task == Task::segmentation) return "unet";
  const Shape& input = data.input;
  const bool has_numbers = input.size() == 1 && !(data.preprocessing.contains("numbers") &&
                                                  data.preprocessing.at("numbers") == "bytes");
  if (has_numbers && data.version > 1) return "tabular";
  if (input.size() != 3 || std::min(input[1], input[2]) < 8) return "mlp";
  const bool is_small_and_grey = input[0] == 1 && std::max(input[1], input[2]) <= 32;
  return is_small_and_grey && rows_of(data) >= 20'000 ? "small-cnn" : "cnn";
}

std::string model_like(const std::string& description, const TrainingData& data) {
  for (const auto& entry : models().entries()) {
    if (is_tabular(entry.name) && !is_tabular(description)) continue;  // it would read the rows
    try {
      if (entry.value.recipe(data).description == description) return entry.name;
    } catch (const Error&) {
      continue;  // it is not for such data
    }
  }
  return description;
}

Recipe recipe_for(std::string_view name_or_description, const TrainingData& data,
                  const nn::Vocabulary& words) {
  Recipe recipe{.description = std::string(name_or_description)};
  if (const std::optional<Entry> entry = find_entry(name_or_description, words)) {
    recipe = entry->recipe(data);
    recipe.name = entry->model.name;
  } else if (is_tabular(name_or_description)) {
    recipe = tabular_recipe(name_or_description, data);
  } else if (data.task == Task::language) {
    recipe = language_recipe(name_or_description, data);
  } else if (data.preprocessing.contains(pretrained_key)) {
    recipe = fine_tuning_recipe(name_or_description, data);
  }
  if (data.task == Task::language) {
    recipe.input = data.input;
    if (recipe.loss.empty()) recipe.loss = "cross-entropy";
    return recipe;
  }
  recipe.input = input_for(recipe.description, data.input);
  if (recipe.loss.empty()) {
    const OutputPlan plan = plan_output({recipe.description, recipe.input, data.outputs}, words);
    recipe.loss = natural_loss(plan, data.task);
  }
  if (recipe.fit.epochs == FitOptions().epochs) recipe.fit.epochs = natural_epochs(recipe, data);
  return recipe;
}

TrainingData fake_data(std::string_view name_or_description, Shape input, std::int64_t classes,
                       const nn::Vocabulary& words) {
  Task task = Task::classification;
  if (const std::optional<Entry> entry = find_entry(name_or_description, words)) {
    if (input.empty()) input = entry->model.input;
    if (classes == 0) classes = entry->model.classes;
    if (entry->model.task == Task::language && input.size() == 1) {
      return {.input = input, .task = Task::language, .outputs = classes};
    }
    if (entry->model.task == Task::segmentation) task = Task::segmentation;
  }
  if (input.empty()) {
    fail("fake data for a description needs a shape, such as --input-shape 3,32,32");
  }
  TrainingData data{.input = input, .task = task, .outputs = classes};
  const std::string text(name_or_description);
  if (is_language_model(text) && input.size() == 1) {
    const Shape output = plan_output({text, input, classes > 0 ? classes : 10}, words).shape;
    if (output.size() == 2) return {.input = input, .task = Task::language, .outputs = output[1]};
  }
  if (classes == 0) {
    const Shape output = plan_output({text, input_for(text, input), 10}, words).shape;
    data.outputs = output.numel();
    if (output.size() != 1) data.task = Task::regression;
  }
  if (data.outputs == 1) data.task = Task::regression;
  for (std::int64_t i = 0; data.task != Task::regression && i < data.outputs; ++i) {
    data.class_names.push_back(std::to_string(i));
  }
  return data;
}

}  // namespace reel
