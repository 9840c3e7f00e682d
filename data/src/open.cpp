#include "reel/data/open.h"

#include <algorithm>

#include <fmt/format.h>

#include "reel/core/fail.h"
#include "reel/data/arrays.h"
#include "reel/data/hold_out.h"
#include "reel/data/images.h"
#include "reel/data/open_table.h"
#include "reel/data/open_text.h"
#include "reel/data/registered.h"
#include "reel/data/reshaped.h"
#include "reel/data/survey.h"
#include "reel/io/format_version.h"
#include "reel/io/text.h"

#include "open_stored.h"

namespace reel {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

Source source_of(const fs::path& path) {
  if (is_registered_data(path)) return Source::registered;
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (!fs::exists(status)) fail("cannot read {}: {}", path.string(), error.message());
  // Looking into a pipe would use it up.
  if (!fs::is_regular_file(status) && !fs::is_directory(status)) return Source::table;
  if (holds_arrays(path)) return Source::arrays;
  if (holds_images(path)) return Source::images;
  if (fs::is_directory(status)) {
    fail(
        "{}: the folder holds neither IDX files nor JPEG or PNG images; for a table or arrays, "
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

void expect_kind(const fs::path& path, Source source, const Preprocessing& preprocessing) {
  if (preprocessing.contains(text::tokenizer_key)) {
    fail("this is a language model, which continues text; use reel-generate");
  }
  const bool takes_table = preprocessing.contains(table::preprocessing_key);
  if (source == Source::table && !takes_table) {
    fail("{}: expected arrays or images, since the model is not trained on a table", path.string());
  }
  if (source != Source::table && takes_table) {
    fail("{}: expected a table, since the model is trained on one", path.string());
  }
}

NewData open_again(const fs::path& path, const Shape& input, const Preprocessing& preprocessing,
                   const Names& classes, const ReadOptions& options, Purpose purpose) {
  const Source source = source_of(path);
  expect_kind(path, source, preprocessing);
  const auto open_table =
      purpose == Purpose::test ? table::open_for_testing : table::open_for_model;
  NewData data = source == Source::table ? open_table(path, preprocessing, options.table)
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

// A test or validation set of its own.
std::shared_ptr<const Dataset> open_beside(TrainingData& data, const fs::path& path,
                                           ReadOptions read, const fs::path& labels) {
  read.labels = labels;
  const NewData part =
      open_again(path, data.input, data.preprocessing, data.class_names, read, Purpose::test);
  if (outputs_of(*part.rows) != outputs_of(*data.train)) {
    fail("{} has {} targets a sample, but the training data has {}", path.string(),
         outputs_of(*part.rows), outputs_of(*data.train));
  }
  const auto append = [](Names& to, const Names& more) {
    to.insert(to.end(), more.begin(), more.end());
  };
  append(data.report.notes, part.report.notes);
  append(data.report.warnings, part.report.warnings);
  return part.rows;
}

// Whether a set that was given apart is mostly rows that the model is trained or chosen on.
void check_unseen(TrainingData& data, const Dataset& rows, std::string_view name, Use use) {
  const std::unique_ptr<Dataset> codes = table::codes_of(rows);
  const Dataset& part = codes ? *codes : rows;
  const auto record = data.preprocessing.find(seen_key);
  if (record == data.preprocessing.end() || !part.in_memory()) return;
  const std::vector<std::uint64_t> hashes = survey(part).hashes;
  const std::vector<Use> uses = uses_in(record->second, hashes);
  const std::int64_t seen = std::ranges::count_if(uses, [&](Use found) { return found > use; });
  const auto repeats_by_chance = [&] { return originals(part, hashes) != first_places(hashes); };
  if (seen >= 5 && 5 * seen > part.size() && !repeats_by_chance()) {
    data.report.warnings.push_back(
        fmt::format("about {:.0f}% of the {} rows are training rows too, so their scores flatter",
                    100 * double(seen) / double(part.size()), name));
  }
}

void add_own_sets(TrainingData& data, const DataOptions& options) {
  Names& warnings = data.report.warnings;
  if (!options.test_data.empty()) {
    data.test = open_beside(data, options.test_data, options.read, options.test_labels);
    if (options.test_ratio.value_or(0) > 0) {
      warnings.emplace_back("--test-ratio has no effect beside --test-data");
    }
  }
  const bool is_split_off = options.test_data.empty() && data.held_out == held_out_rows(data);
  if (data.test && !is_split_off) check_unseen(data, *data.test, "test", Use::none);
  if (!options.validation_data.empty()) {
    data.validation =
        open_beside(data, options.validation_data, options.read, options.validation_labels);
    check_unseen(data, *data.validation, "validation", Use::validation);
    if (data.test && data.test->fingerprint() == data.validation->fingerprint()) {
      fail("{} is the test set too, but the test rows may choose nothing",
           options.validation_data.string());
    }
    if (options.validation_ratio > 0) {
      warnings.emplace_back("--validation-ratio has no effect beside --validation-data");
    }
  }
}

void tell_of_new_classes(TrainingData& data, const Names& known) {
  if (known.size() != data.class_names.size()) return;
  const auto [old, now] = std::ranges::mismatch(known, data.class_names);
  if (old == known.end()) return;
  data.report.warnings.push_back(
      fmt::format("new classes take the places of the model's, such as {} that of {}", quote(*now),
                  quote(*old)));
}

}  // namespace

TrainingData open_data(const fs::path& path, DataOptions options) {
  expect_version("the data's rules", options.version, data_version);
  if (options.task == Task::language) return text::open_for_training(path, options);
  if (options.version == 1) options.init.reset();
  const Source source = source_of(path);
  if (options.init && (options.init->preprocessing.contains(table::preprocessing_key) ||
                       options.init->preprocessing.contains(shape_key))) {
    expect_kind(path, source, options.init->preprocessing);
  }

  if (options.task == Task::segmentation && source == Source::table) {
    fail("{}: segmentation needs arrays of images and masks", path.string());
  }
  TrainingData data = source == Source::table ? table::open_for_training(path, options)
                                              : open_stored_for_training(path, source, options);
  warn_unless(source == Source::arrays, !options.read.labels.empty(), "--labels", path,
              data.report);
  warn_unless(data.preprocessing.contains("resize"), options.resize.has_value(), "--resize", path,
              data.report);
  if (data.class_names.size() == 1) {
    fail("{}: all samples are of the class {}, and training needs two", path.string(),
         quote(data.class_names.front()));
  }
  data.version = options.version;
  data.input = sample_shape(*data.train);
  data.task = data.class_names.empty() ? Task::regression : Task::classification;
  if (data.preprocessing.contains(masks_key)) data.task = Task::segmentation;
  data.outputs = data.class_names.empty() ? outputs_of(*data.train) : std::ssize(data.class_names);
  if (options.init && !options.init->gets_new_head)
    tell_of_new_classes(data, options.init->class_names);
  add_own_sets(data, options);
  if (!options.input.empty()) {
    reshape_samples(data, options.input);
  } else if (options.init && options.init->input.size() > 1 &&
             options.init->input.numel() == data.input.numel()) {
    reshape_samples(data, options.init->input);
  }

  AugmentOptions augment = options.augment;
  augment.flip = augment.flip || options.flip;
  if (options.crop != 0) augment.crop_padding = options.crop;
  data.is_augmented = augment != AugmentOptions();
  if (data.is_augmented) {
    if (data.input.size() != 3) {
      fail(
          "--flip, --crop and the other augmentations are for images, but {} has samples of shape "
          "{}",
          path.string(), to_string(data.input));
    }
    data.train = std::make_shared<AugmentedImages>(data.train, augment);
  }
  data.report.notes.push_back(fmt::format(
      "{}: {} to train on, {}{} to test on",
      data.class_names.empty()
          ? "regression"
          : fmt::format("{} into {}",
                        data.task == Task::segmentation ? "segmentation" : "classification",
                        data.outputs),
      count_of(data.train->size(), "row"),
      data.validation ? fmt::format("{} to validate on, ", data.validation->size()) : "",
      data.test ? data.test->size() : 0));
  return data;
}

bool holds_tensors(const fs::path& path) {
  std::error_code error;
  return is_registered_data(path) ||
         ((fs::is_regular_file(path, error) || fs::is_directory(path, error)) &&
          holds_arrays(path));
}

void reshape_samples(TrainingData& data, const Shape& input) {
  if (input == data.input) return;  // rows of text may be shorter, and images may be features
  if (input.numel() != data.input.numel()) {
    fail("a sample has {} numbers in the shape {}, so it cannot take the shape {}",
         data.input.numel(), to_string(data.input), to_string(input));
  }
  data.train = reshaped(data.train, input);
  data.validation = reshaped(data.validation, input);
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
