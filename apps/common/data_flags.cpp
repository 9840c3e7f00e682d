#include "common/data_flags.h"

#include <fmt/format.h>

#include "reel/core/fail.h"
#include "reel/data/model_files.h"
#include "reel/data/open_text.h"
#include "reel/data/tokenizer.h"
#include "reel/train/named_models.h"

namespace reel::apps {
namespace {

namespace fs = std::filesystem;

constexpr const char* fashion_mnist = "/usr/share/datasets/fashion-mnist";

Format<char> separator_format() {
  const auto names = formats::choice<char>(
      {{"comma", ','}, {"semicolon", ';'}, {"tab", '\t'}, {"space", ' '}, {"pipe", '|'}});
  const auto read = [names](std::string_view text) {
    if (text == "\\t") return '\t';
    const bool is_character = text.size() == 1 && text.find_first_of("\"\r\n") != 0;
    return is_character ? text.front() : names.read(text);
  };
  const auto write = [](char separator) { return formats::text("").write({separator}); };
  return {"CHAR", read, write};
}

// For a variable that is empty while the flag is not given.
Format<std::string> optional_text(const char* placeholder) {
  Format<std::string> format = formats::text(placeholder);
  format.write = [quoted = format.write](const std::string& text) {
    return text.empty() ? text : quoted(text);
  };
  return format;
}

Format<bool> yes_or_no() {
  Format<bool> format = formats::choice<bool>({{"yes", true}, {"no", false}});
  format.read = [by_name = format.read](std::string_view text) {
    return text == "true" || (text != "false" && by_name(text));
  };
  return format;
}

// The large networks get images of their own size; the others adapt to the images.
std::int64_t image_size_for(std::string_view model) {
  for (const NamedModel& named : named_models()) {
    if (named.name == model && named.input.size() == 3 && named.input[1] > 64)
      return named.input[1];
  }
  return 0;
}

void take_recipe_of(const ModelInfo& init, const TrainingData& data,
                    std::optional<std::string>& model, TrainingFlags& training) {
  if (init.description.text.empty()) return;
  model = model_like(init.description.text, data);
  const auto loss = init.preprocessing.find("loss");
  if (!training.loss && loss != init.preprocessing.end()) training.loss = loss->second;
}

}  // namespace

std::vector<Flag> declare_read_flags(ReadOptions& options) {
  using namespace formats;
  TableFormat& table = options.table;
  return in_group(
      "Reading (by default the files tell)",
      {
          flag("labels", options.labels, path(), "The labels of an .npy or IDX file"),
          flag("channels-last", options.channels_last, yes_or_no(),
               "Whether arrays of images are [N, H, W, C]"),
          flag("separator", table.separator, separator_format(),
               "Between a table's cells: a character, tab, or space for runs of them"),
          flag("decimal", table.decimal, choice<char>({{"point", '.'}, {"comma", ','}}),
               "A table's decimal mark"),
          flag("header", table.header, yes_or_no(),
               "Whether a table's first row names its columns"),
          flag("skip-lines", table.skip_lines, integer(0), "Lines to pass over above a table"),
          list("missing", table.missing, text("WORD"),
               "Stands for a missing value, as NA and an empty cell do"),
          list("not-missing", table.not_missing, text("WORD"),
               "Is a category, although it reads as missing, as NA does"),
          flag("day-first", table.day_first, yes_or_no(),
               "Whether 01/02/2024 is the first of February"),
          flag("encoding", table.encoding, optional_text("NAME"),
               "Of a table or text that is not UTF-8, such as windows-1252"),
          toggle("skip-unreadable", options.skip_unreadable,
                 "Pass over images that cannot be decoded"),
          toggle("top-classes", options.top_classes,
                 "The top folders are the classes, whatever they hold"),
      });
}

std::vector<Flag> DataFlags::declare() {
  using namespace formats;
  TableColumns& columns = options.columns;
  const Format<std::string> one_column = optional_text("COLUMN");
  const std::vector<Flag> flags = in_group(
      "Data",
      {
          flag("data", data, formats::data("PATH|fake"),
               "A CSV or TSV file, a folder with one of images for each class, .npz,\n"
               ".safetensors, .npy, IDX files, or for a language model text [default: "
               "Fashion-MNIST]"),
          flag("test-data", options.test_data, formats::data("PATH"),
               "Test on this, and hold nothing out"),
          flag("test-labels", options.test_labels, path(), "The labels of --test-data"),
          flag("validation-data", options.validation_data, formats::data("PATH"),
               "What --patience, plateau and sweeps choose on"),
          flag("validation-labels", options.validation_labels, path(),
               "The labels of --validation-data"),
          flag("task", options.task,
               choice<Task>({{"classification", Task::classification},
                             {"regression", Task::regression},
                             {"language", Task::language},
                             {"segmentation", Task::segmentation}}),
               "[default: as the targets suggest]"),
          flag("target", columns.target, one_column,
               "The column to predict, by name or by number from 1 [default: the last]"),
          list("ignore", columns.ignore, text("COLUMN"), "Columns to leave out, such as id,3-7"),
          list("categorical", columns.categorical, text("COLUMN"), "Columns to read as categories"),
          list("numeric", columns.numeric, text("COLUMN"), "Columns to read as numbers"),
          flag("group", columns.group, one_column,
               "Rows that share a value here stay on one side of every split"),
          flag("class-order", options.class_order,
               choice<ClassOrder>(
                   {{"numeric", ClassOrder::numeric}, {"alphabetical", ClassOrder::alphabetical}}),
               "Of class folders that are numbers; torchvision's is alphabetical [default: "
               "numeric]"),
          flag("input-shape", input_shape, shape(),
               "Of a sample: images are resized to it, and other data is reshaped"),
          flag("resize", options.resize,
               choice<Resize::Mode>({{"pad", Resize::Mode::pad},
                                     {"crop", Resize::Mode::crop},
                                     {"stretch", Resize::Mode::stretch}}),
               "How images of another aspect ratio fit [default: the model's own, or pad]"),
          flag("classes", classes, integer(1, 1'000'000),
               "Of fake data [default: the model's own, or 10]"),
          flag("context", context, integer(1, 1 << 24),
               "Tokens in a row of text [default: the model's own]"),
          flag("tokenizer", tokenizer, pretrained("FILE|DIR|hf:NAME"),
               "A tokenizer.json for text, or a model that has one [default: characters]"),
          toggle("flip", options.flip, "Mirror training images at random"),
          flag("crop", options.crop, integer(0, 1024),
               "Shift training images at random, by up to N pixels"),
          flag("resized-crop", options.augment.resized_crop, number(),
               "Enlarge a random part of each, with at least this share of its area"),
          flag("color-jitter", options.augment.color_jitter, number(),
               "Vary their brightness, contrast and saturation by up to this share"),
          flag("cutout", options.augment.cutout, number(),
               "Black out a patch with this share of each side"),
          flag("mixup", options.augment.mixup, number(),
               "Blend each with another, by this alpha, such as 0.2"),
      });
  return joined({flags, declare_read_flags(options.read)});
}

// A loss of values on a model's raw outputs asks for regression targets.
void DataFlags::take_hints_of_regression(std::string_view model,
                                         const std::optional<std::string>& loss) {
  if (!loss || loss_kind(*loss) != LossKind::values || model.ends_with("softmax") ||
      model.ends_with("sigmoid"))
    return;
  options.prefer_regression = true;
  if (!options.task && model.ends_with("linear(1)")) options.task = Task::regression;
}

bool DataFlags::is_text(const std::optional<std::string>& model,
                        const std::optional<ModelInfo>& init) const {
  if (options.task) return options.task == Task::language;
  if (context || !tokenizer.empty()) return true;
  if (init) return init->preprocessing.contains(text::tokenizer_key);
  return model && is_language_model(*model) && !holds_tensors(data);
}

TextOptions DataFlags::text_options(const Run& run, std::string_view model,
                                    const TrainingFlags& training) const {
  TextOptions text{.context = context.value_or(0), .shifts = training.with_fields().shuffle};
  for (const NamedModel& named : named_models()) {
    if (!context && named.name == model && named.task == Task::language)
      text.context = named.input[0];
  }
  if (!tokenizer.empty() && run.is_first()) {
    const fs::path file = fs::is_regular_file(tokenizer)
                              ? tokenizer
                              : ModelFiles(tokenizer, !run.common().quiet).get("tokenizer.json");
    text.tokenizer = Tokenizer::load(file).json();
  }
  if (!tokenizer.empty()) text.tokenizer = run.ranks().broadcast(text.tokenizer);
  return text;
}

TrainingData DataFlags::fake(const std::string& model, const Shape& usual_sample) const {
  if (!options.test_data.empty()) fail("--data fake cannot be tested on --test-data");
  const Shape sample = context ? Shape{*context} : input_shape.value_or(usual_sample);
  return fake_data(model, sample, classes.value_or(0));
}

TrainingData DataFlags::open(const Run& run, std::optional<std::string>& model,
                             TrainingFlags& training, SplitNeeds needs) {
  const std::optional<ModelInfo> init = training.read_init(run);
  const bool is_pretrained = init && !training.pretrained.empty();
  // A run's config.toml has both.
  if (is_pretrained && model && model != init->description.text) {
    fail("--pretrained decides the network; leave out --model");
  }
  if (is_pretrained) model = init->description.text;
  if (data == "fake")
    return fake(model.value_or("small-cnn"), is_pretrained ? init->description.input : Shape());
  if (data.empty()) {
    if (!fs::exists(fashion_mnist)) {
      fail("give --data, or install the default data: Debian's package dataset-fashion-mnist");
    }
    data = fashion_mnist;
  }
  take_hints_of_regression(model.value_or(""), training.loss);
  SplitFlags& split = training.split;
  needs.has_validation_data = !options.validation_data.empty();
  split.settle(run, needs, default_validation_ratio);

  DataOptions all = options;
  if (!training.start().empty()) all.init = schema_of(init);
  if (is_text(model, init)) {
    all.task = Task::language;
    all.text = text_options(run, model.value_or(""), training);
  } else if (all.init && is_pretrained) {
    all.init->gets_new_head = true;
  } else if (all.init) {
    split.recall_split(run, training.init, data, *all.init);
  }
  all.test_ratio = split.test_ratio;
  all.validation_ratio = split.validation_ratio.value_or(0);
  all.seed = split.seed;
  all.version = split.version;
  all.input = input_shape.value_or(Shape());
  all.image_size = image_size_for(model.value_or(""));
  all.prefer_masks =
      !options.prefer_regression && !init &&
      (!model || model == "unet" || model->rfind("conv(classes") != std::string::npos);
  all.tokens = model.value_or(init ? init->description.text : "").starts_with("embedding");
  if (split.version == 1 && rows_under_version_1)
    options.most_rows = all.most_rows = *rows_under_version_1;
  settled = all;
  TrainingData opened = open_data(data, all);
  if (init && split.version > 1 && !model) take_recipe_of(*init, opened, model, training);
  if (split.is_swept && !opened.validation) {
    fail(
        "the sweep ranks by validation rows, and there are none; see --validation-ratio and "
        "--validation-data");
  }
  if (needs.chooses && split.version > 1 && !opened.validation) training.watch_training_loss(run);
  tell(run, opened.report);
  if (classes && classes != opened.outputs) {
    run.warn(fmt::format("--classes is for fake data; this data has {}", opened.outputs));
  }
  return opened;
}

void tell(const Run& run, const DataReport& report) {
  for (const std::string& note : report.notes) run.say(note);
  for (const std::string& warning : report.warnings) run.warn(warning);
}

}  // namespace reel::apps
