#include "reel/data/open.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "reel/core/fail.h"
#include "reel/data/arrays.h"
#include "reel/data/images.h"
#include "reel/data/subset.h"

#include "reshaped.h"
#include "table/open_table.h"
#include "table/table.h"

namespace reel {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

// For arrays and pictures: the shape in which a sample was read, as "3,64,64".
constexpr const char* shape_key = "shape";

enum class Source : std::uint8_t { table, arrays, pictures };

Source source_of(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (!fs::exists(status)) fail("cannot read {}: {}", path.string(), error.message());
  // Looking into a pipe would use it up.
  if (!fs::is_regular_file(status) && !fs::is_directory(status)) return Source::table;
  if (holds_arrays(path)) return Source::arrays;
  if (holds_images(path)) return Source::pictures;
  if (fs::is_directory(status)) {
    fail(
        "{}: the folder holds neither IDX files nor JPEG or PNG pictures; for a table or arrays, "
        "name the file",
        path.string());
  }
  return Source::table;
}

Shape stored_shape(const Preprocessing& preprocessing, const Shape& input) {
  const auto entry = preprocessing.find(shape_key);
  if (entry == preprocessing.end()) return input;
  const std::string_view text = entry->second;
  Shape shape;
  for (const char* at = text.begin(); at < text.end() && shape.size() < Shape::max_rank; ++at) {
    std::int64_t size = 0;
    at = std::from_chars(at, text.end(), size).ptr;
    shape.push_back(size);
    if (size < 1 || at == text.end()) break;
  }
  if (shape.numel() != input.numel()) {
    fail("damaged preprocessing: samples of shape '{:.60}' for the input {}", text,
         to_string(input));
  }
  return shape;
}

bool has_labels(const Dataset& data) {
  return data.empty_batch(1, Device::cpu().dry_run()).y.defined();
}

void warn_unless(bool applies, bool is_given, std::string_view flag, const fs::path& path,
                 DataReport& report) {
  if (is_given && !applies) {
    report.warnings.push_back(fmt::format("{} has no effect on {}", flag, path.string()));
  }
}

void warn_of_skipped(const fs::path& path, const StoredData& stored, DataReport& report) {
  if (stored.skipped_files.empty()) return;
  report.warnings.push_back(fmt::format("{}: passed over what is not JPEG or PNG: {}",
                                        path.string(), table::list_of(stored.skipped_files, 3)));
}

// Bytes that stand for black and white shrink to 0 and 0.004, on which little is learnt.
void warn_of_binary_bytes(const fs::path& path, const Dataset& data, DataReport& report) {
  const std::int64_t count = std::min<std::int64_t>(data.size(), 4);
  float largest = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t row = i * (data.size() / count);
    for (const float value : data.batch({&row, 1}).x.to_vector())
      largest = std::max(largest, value);
  }
  if (largest != 1.0F / 255) return;
  report.warnings.push_back(
      fmt::format("{}: the bytes seem to be only 0 and 1, but bytes are divided by 255; save them "
                  "as bool or float",
                  path.string()));
}

void refuse_columns(const fs::path& path, const TableColumns& columns) {
  if (columns.target.empty() && columns.ignore.empty() && columns.categorical.empty() &&
      columns.numeric.empty()) {
    return;
  }
  fail("{} is no table, so it has no columns for --target, --ignore, --categorical or --numeric",
       path.string());
}

ImageOptions stretched_to(const Shape& shape, const fs::path& path) {
  if (shape.size() != 3) {
    fail("{} holds pictures, which have a shape such as [3, 64, 64], but the model's input is {}",
         path.string(), to_string(shape));
  }
  return {.height = shape[1], .width = shape[2], .channels = shape[0]};
}

StoredData open_stored(const fs::path& path, Source source, const DataOptions& options) {
  if (source == Source::arrays) {
    ArrayOptions arrays{.labels = options.read.labels, .channels_last = options.read.channels_last};
    if (options.task == Task::classification) arrays.targets = ArrayOptions::Targets::classes;
    if (options.task == Task::regression) arrays.targets = ArrayOptions::Targets::values;
    return open_arrays(path, arrays);
  }
  if (options.task == Task::regression) {
    fail("{}: folders of pictures are classes, and cannot be used for regression", path.string());
  }
  if (!options.input.empty()) return open_images(path, stretched_to(options.input, path));
  return open_images(path, {.height = options.image_size, .width = options.image_size});
}

std::shared_ptr<const Dataset> draw_rows(std::shared_ptr<const Dataset> data, std::int64_t rows,
                                         std::uint64_t seed) {
  const double left_out = 1 - double(rows) / double(data->size());
  std::vector<std::int64_t> kept = split_rows(*data, left_out, seed).train;
  return std::make_shared<Subset>(std::move(data), std::move(kept));
}

// Rows that have been held out already keep their share.
void limit_rows(TrainingData& data, const DataOptions& options) {
  const std::int64_t most = options.most_rows;
  if (most < 0) fail("open_data: most_rows must be 0 or more, got {}", most);
  const std::int64_t held_out = data.test ? data.test->size() : 0;
  const std::int64_t all = data.train->size() + held_out;
  if (most == 0 || all <= most) return;

  const std::uint64_t seed = (RandomStream(options.seed) / "most_rows").key();
  const std::int64_t test_rows = std::llround(double(most) * double(held_out) / double(all));
  data.train = draw_rows(data.train, std::max<std::int64_t>(most - test_rows, 1), seed);
  if (held_out > 0) data.test = draw_rows(data.test, std::max<std::int64_t>(test_rows, 1), seed);
  data.report.notes.push_back(fmt::format(
      "using {} of the {} rows", data.train->size() + (held_out > 0 ? data.test->size() : 0), all));
}

TrainingData open_table_for_training(const fs::path& path, const DataOptions& options) {
  TrainingData data = table::open_for_training(path, options);
  limit_rows(data, options);
  data.held_out = data.test ? data.test->size() : 0;
  return data;
}

// Arrays or pictures, all in `train` unless they come with a test set.
TrainingData open_stored_for_training(const fs::path& path, Source source,
                                      const DataOptions& options) {
  refuse_columns(path, options.columns);
  const StoredData stored = open_stored(path, source, options);
  if (!has_labels(*stored.train)) {
    fail("{} has no labels; {}", path.string(),
         source == Source::arrays ? "give their file with --labels"
                                  : "put each class's pictures in a folder of its own");
  }
  TrainingData data{.train = stored.train, .class_names = stored.class_names};
  const Shape shape = sample_shape(*data.train);
  data.preprocessing[shape_key] = fmt::format("{}", fmt::join(shape, ","));
  data.report.notes.push_back(
      fmt::format("{}: {} of shape {}", path.string(),
                  table::count_of(stored.train->size() + (stored.test ? stored.test->size() : 0),
                                  source == Source::arrays ? "sample" : "picture"),
                  to_string(shape)));
  if (!stored.class_names.empty()) {
    data.report.notes.push_back("classes: " + table::list_of(stored.class_names, 12));
  }
  warn_of_skipped(path, stored, data.report);
  if (source == Source::arrays) warn_of_binary_bytes(path, *stored.train, data.report);
  limit_rows(data, options);
  if (!options.test_data.empty()) return data;

  if (stored.test && options.test_ratio.value_or(0) == 0) {
    data.test = stored.test;
    return data;
  }
  const std::shared_ptr<const Dataset> all = data.train;
  RowSplit split = split_rows(*all, options.test_ratio.value_or(default_test_ratio), options.seed);
  if (split.test.empty()) return data;
  data.train = std::make_shared<Subset>(all, std::move(split.train));
  data.test = std::make_shared<Subset>(all, std::move(split.test));
  data.held_out = data.test->size();
  return data;
}

// Labels must be among `classes`, or with none of those, quantities.
StoredData open_stored_for_model(const fs::path& path, Source source, const Shape& shape,
                                 const Names& classes, const ReadOptions& options, bool labelled) {
  if (source == Source::pictures) {
    ImageOptions images = stretched_to(shape, path);
    images.class_names = classes;
    images.labelled = labelled && !classes.empty();
    return open_images(path, images);
  }
  using Targets = ArrayOptions::Targets;
  const Targets targets = classes.empty() ? Targets::values : Targets::classes;
  return open_arrays(path, {.labels = options.labels,
                            .targets = labelled ? targets : Targets::none,
                            .class_names = classes,
                            .channels_last = options.channels_last});
}

enum class Purpose : std::uint8_t { test, prediction };

NewData open_stored_again(const fs::path& path, Source source, const Shape& shape,
                          const Names& classes, const ReadOptions& options, Purpose purpose) {
  NewData data;
  StoredData stored;
  try {
    stored = open_stored_for_model(path, source, shape, classes, options, true);
  } catch (const OutOfMemory&) {
    throw;
  } catch (const Error& error) {
    // Folders or labels that are not the model's classes cost the accuracy, not the predictions.
    if (purpose == Purpose::test || !options.labels.empty()) throw;
    stored = open_stored_for_model(path, source, shape, classes, options, false);
    data.report.warnings.push_back(fmt::format("the labels are not used: {}", error.what()));
  }
  warn_of_skipped(path, stored, data.report);
  data.rows = stored.test ? stored.test : stored.train;
  data.files = stored.test ? stored.test_files : stored.train_files;
  if (purpose == Purpose::test && !has_labels(*data.rows)) {
    fail("{} has no labels, which a test needs; see --test-labels", path.string());
  }

  const Shape found = sample_shape(*data.rows);
  const bool one_is_flat = found.size() == 1 || shape.size() == 1;
  if (one_is_flat ? found.numel() != shape.numel() : found != shape) {
    fail("{} has samples of shape {}, but the model's training data had {}", path.string(),
         to_string(found), to_string(shape));
  }
  data.report.notes.push_back(fmt::format("{}: {}{}", path.string(),
                                          table::count_of(data.rows->size(), "sample"),
                                          stored.test ? " of its test set" : ""));
  return data;
}

NewData open_again(const fs::path& path, const Shape& input, const Preprocessing& preprocessing,
                   const Names& classes, const ReadOptions& options, Purpose purpose) {
  const Source source = source_of(path);
  const auto encoding = preprocessing.find(table::preprocessing_key);
  if (source == Source::table && encoding == preprocessing.end()) {
    fail("{}: expected arrays or pictures, since the model is not trained on a table",
         path.string());
  }
  if (source != Source::table && encoding != preprocessing.end()) {
    fail("{}: expected a table, since the model is trained on one", path.string());
  }
  const auto open_table =
      purpose == Purpose::test ? table::open_for_testing : table::open_for_model;
  NewData data = source == Source::table
                     ? open_table(path, encoding->second, options.table)
                     : open_stored_again(path, source, stored_shape(preprocessing, input), classes,
                                         options, purpose);
  if (const Shape found = sample_shape(*data.rows); found.numel() != input.numel()) {
    fail("damaged preprocessing: it gives {} for the input {}", to_string(found), to_string(input));
  }
  warn_unless(source == Source::arrays, !options.labels.empty(), "--labels", path, data.report);
  data.rows = reshaped(data.rows, input);
  return data;
}

std::int64_t outputs_of(const Dataset& data) {
  return data.empty_batch(1, Device::cpu().dry_run()).y.numel();
}

void add_test_data(TrainingData& data, const DataOptions& options) {
  ReadOptions read = options.read;
  read.labels = options.test_labels;
  const NewData test = open_again(options.test_data, data.input, data.preprocessing,
                                  data.class_names, read, Purpose::test);
  if (outputs_of(*test.rows) != outputs_of(*data.train)) {
    fail("{} has {} targets a sample, but the training data has {}", options.test_data.string(),
         outputs_of(*test.rows), outputs_of(*data.train));
  }
  data.test = test.rows;
  const auto append = [](Names& to, const Names& more) {
    to.insert(to.end(), more.begin(), more.end());
  };
  append(data.report.notes, test.report.notes);
  append(data.report.warnings, test.report.warnings);
  if (options.test_ratio.value_or(0) > 0) {
    data.report.warnings.emplace_back("--test-ratio has no effect beside --test-data");
  }
}

}  // namespace

TrainingData open_data(const fs::path& path, const DataOptions& options) {
  const Source source = source_of(path);
  TrainingData data = source == Source::table ? open_table_for_training(path, options)
                                              : open_stored_for_training(path, source, options);
  warn_unless(source == Source::arrays, !options.read.labels.empty(), "--labels", path,
              data.report);
  data.input = sample_shape(*data.train);
  data.task = data.class_names.empty() ? Task::regression : Task::classification;
  data.outputs = data.class_names.empty() ? outputs_of(*data.train) : std::ssize(data.class_names);
  if (!options.test_data.empty()) add_test_data(data, options);
  if (!options.input.empty()) reshape_samples(data, options.input);

  if (options.flip || options.crop > 0) {
    if (data.input.size() != 3) {
      fail("--flip and --crop are for images, but {} has samples of shape {}", path.string(),
           to_string(data.input));
    }
    data.train = std::make_shared<AugmentedImages>(
        data.train, AugmentOptions{.flip = options.flip, .crop_padding = options.crop});
  }
  data.report.notes.push_back(fmt::format(
      "{}: {} to train on, {} to test on",
      data.class_names.empty() ? "regression" : fmt::format("classification into {}", data.outputs),
      table::count_of(data.train->size(), "row"), data.test ? data.test->size() : 0));
  return data;
}

void reshape_samples(TrainingData& data, const Shape& input) {
  if (input.numel() != data.input.numel()) {
    fail("a sample has {} numbers in the shape {}, so it cannot take the shape {}",
         data.input.numel(), to_string(data.input), to_string(input));
  }
  data.train = reshaped(data.train, input);
  data.test = reshaped(data.test, input);
  data.input = input;
}

NewData open_new_data(const fs::path& path, const Shape& input, const Preprocessing& preprocessing,
                      const Names& class_names, const ReadOptions& options) {
  return open_again(path, input, preprocessing, class_names, options, Purpose::prediction);
}

TargetScale target_scale(const Preprocessing& preprocessing) {
  const auto encoding = preprocessing.find(table::preprocessing_key);
  return encoding == preprocessing.end() ? TargetScale() : table::target_scale(encoding->second);
}

}  // namespace reel
