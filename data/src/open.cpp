#include "reel/data/open.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "reel/core/fail.h"
#include "reel/data/arrays.h"
#include "reel/data/images.h"
#include "reel/data/subset.h"

#include "names.h"
#include "open_stored.h"
#include "reshaped.h"
#include "table/open_table.h"

namespace reel {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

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

void warn_unless(bool applies, bool is_given, std::string_view flag, const fs::path& path,
                 DataReport& report) {
  if (is_given && !applies) {
    report.warnings.push_back(fmt::format("{} has no effect on {}", flag, path.string()));
  }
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

TrainingData open_stored_for_training(const fs::path& path, Source source,
                                      const DataOptions& options) {
  TrainingData data = open_stored_whole(path, source, options);
  const std::shared_ptr<const Dataset> own_test = std::exchange(data.test, nullptr);
  limit_rows(data, options);
  if (!options.test_data.empty()) return data;

  if (own_test && options.test_ratio.value_or(0) == 0) {
    data.test = own_test;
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
  NewData data = source == Source::table ? open_table(path, encoding->second, options.table)
                                         : open_stored_again(path, source, input, preprocessing,
                                                             classes, options, purpose);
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
      count_of(data.train->size(), "row"), data.test ? data.test->size() : 0));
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
