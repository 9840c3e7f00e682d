#include "open_stored.h"

#include <algorithm>

#include <fmt/format.h>

#include "reel/core/fail.h"
#include "reel/data/arrays.h"
#include "reel/data/hold_out.h"
#include "reel/data/image_folder.h"
#include "reel/data/images.h"
#include "reel/data/input_range.h"
#include "reel/data/reshaped.h"
#include "reel/io/json.h"
#include "reel/io/text.h"

namespace reel {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

bool has_labels(const Dataset& data) {
  return data.empty_batch(1, Device::cpu().dry_run()).y.defined();
}

bool has_masks(const Dataset& data) {
  const Tensor y = data.empty_batch(1, Device::cpu().dry_run()).y;
  return y.dim() == 3 && y.dtype() == DType::int64;
}

void tell_of_skipped(const fs::path& path, Source source, const StoredData& stored,
                     DataReport& report) {
  std::ranges::copy(stored.warnings, std::back_inserter(report.warnings));
  const auto tell = [&](std::string_view what, const Names& names) {
    if (names.empty()) return;
    report.warnings.push_back(fmt::format("{}: passed over {} {}", path.string(), what,
                                          list_of(names, source == Source::images ? 3 : 8)));
  };
  if (source != Source::images) return tell("the arrays", stored.skipped_files);
  Names images;
  Names others;
  std::ranges::partition_copy(stored.skipped_files, std::back_inserter(images),
                              std::back_inserter(others), has_image_name);
  tell("what is not JPEG or PNG:", others);
  tell("the images that are in none of the classes:", images);
}

// As the model's training images were read; one from before these rules has no such entry.
void read_as_before(ImageOptions& images, const Preprocessing& preprocessing) {
  const auto entry = preprocessing.find(levels_key);
  images.resize = stored_resize(preprocessing);
  images.levels = Levels();
  if (entry == preprocessing.end()) {
    images.version = 1;
    return;
  }
  images.levels = read_json(entry->second, "damaged preprocessing", [](const nlohmann::json& pair) {
    return Levels{whole_number(pair.at(0)), whole_number(pair.at(1))};
  });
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
      columns.numeric.empty() && columns.group.empty()) {
    return;
  }
  fail(
      "{} is no table, so it has no columns for --target, --ignore, --categorical, --numeric or "
      "--group",
      path.string());
}

ImageOptions sized_as(const Shape& shape, const fs::path& path) {
  if (shape.size() != 3) {
    fail("{} holds images, which have a shape such as [3, 64, 64], but the model's input is {}",
         path.string(), to_string(shape));
  }
  return {.height = shape[1], .width = shape[2], .channels = shape[0]};
}

// The model that training starts from, if it knows how its samples were read.
const DataSchema* reader_of(const DataOptions& options) {
  return options.init && options.init->preprocessing.contains(shape_key) ? &*options.init : nullptr;
}

Resize resize_for(const DataOptions& options) {
  const DataSchema* init = reader_of(options);
  Resize resize = init != nullptr
                      ? stored_resize(init->preprocessing)
                      : Resize{options.version > 1 ? Resize::Mode::pad : Resize::Mode::stretch};
  if (options.resize && options.resize != resize.mode)
    resize = {*options.resize, 1, resize.bicubic};
  return resize;
}

// A pretrained model takes arrays of images as it would take their files.
void resize_arrays(StoredData& stored, const Shape& shape, const Resize& resize) {
  for (auto* rows : {&stored.train, &stored.test, &stored.validation}) {
    if (*rows) *rows = resized_images(*rows, shape, resize);
  }
  stored.layout.clear();
}

ArrayOptions array_options(const DataOptions& options, const Names& classes) {
  const DataSchema* init = reader_of(options);
  ArrayOptions arrays{.labels = options.read.labels,
                      .channels_last = options.read.channels_last,
                      .new_classes = true,
                      .version = options.version};
  std::optional<Task> task = options.task;
  if (!task && init != nullptr && !init->gets_new_head && classes.empty()) task = Task::regression;
  if (!task && init != nullptr && init->preprocessing.contains(masks_key))
    task = Task::segmentation;
  arrays.prefer_masks = options.prefer_masks && options.version > 1;
  if (task == Task::segmentation) arrays.targets = ArrayOptions::Targets::masks;
  if (task == Task::classification) arrays.targets = ArrayOptions::Targets::classes;
  if (task == Task::regression) arrays.targets = ArrayOptions::Targets::values;
  if (task != Task::regression) arrays.class_names = classes;
  return arrays;
}

StoredData open_stored(const fs::path& path, Source source, const DataOptions& options) {
  const DataSchema* init = reader_of(options);
  const bool keeps_head = options.init && !options.init->gets_new_head;
  const Names classes = keeps_head ? options.init->class_names : Names();
  if (source == Source::registered) {
    StoredData stored = open_registered(path);
    const bool has_classes = !stored.class_names.empty();
    if (options.task && has_classes != (options.task == Task::classification)) {
      fail("{} decides its own task; leave --task out", path.string());
    }
    return stored;
  }
  if (source == Source::arrays) return open_arrays(path, array_options(options, classes));
  if (options.task.value_or(Task::classification) != Task::classification) {
    fail("{}: folders of images are classes, and cannot be used for {}", path.string(),
         options.task == Task::regression ? "regression"
                                          : "segmentation; save images and masks as arrays");
  }
  ImageOptions images{.height = options.image_size, .width = options.image_size};
  if (!options.input.empty()) {
    images = sized_as(options.input, path);
  } else if (init != nullptr) {
    images = sized_as(stored_shape(init->preprocessing, init->input), path);
  }
  images.class_names = classes;
  images.class_order = options.class_order.value_or(ClassOrder::numeric);
  images.new_classes = true;
  images.skip_unreadable = options.read.skip_unreadable;
  images.top_classes = options.read.top_classes;
  images.version = options.version;
  if (init != nullptr && keeps_head) read_as_before(images, init->preprocessing);
  images.resize = resize_for(options);
  StoredData stored = open_images(path, images);
  if (keeps_head && classes.empty() && !options.class_order &&
      !std::ranges::is_sorted(stored.class_names)) {
    Names alphabetical = stored.class_names;
    std::ranges::sort(alphabetical);
    fail(
        "{}: the weights name no classes, and the folders can be numbered in two ways; pass "
        "--class-order alphabetical for torchvision's ({}), or --class-order numeric ({})",
        path.string(), list_of(alphabetical, 5), list_of(stored.class_names, 5));
  }
  return stored;
}

void expect_shape(const fs::path& path, const Dataset& rows, const Shape& shape) {
  const Shape found = sample_shape(rows);
  const bool one_is_flat = found.size() == 1 || shape.size() == 1;
  if (one_is_flat ? found.numel() != shape.numel() : found != shape) {
    fail("{} has samples of shape {}, but the model's training data had {}", path.string(),
         to_string(found), to_string(shape));
  }
}

// From all of data.train, which also teaches the preprocessing.
void hold_out(TrainingData& data, const fs::path& path, const DataOptions& options,
              bool has_test_set) {
  const std::shared_ptr<const Dataset> all = data.train;
  Survey found;
  std::vector<std::int64_t> groups;
  if (options.version > 1) {
    found = survey(*all);
    expect_finite(found, path.string());
    groups = originals(*all, found.hashes);
    if (all->size() > 0 && all->group_of(0))
      groups = joined_groups(std::move(groups), groups_of(*all));
  }
  const std::vector<Use> uses =
      assign_rows(*all, groups, earlier_uses(*all, found.hashes, options, has_test_set),
                  shares_for(options, has_test_set), options.seed, data);
  if (std::ranges::count(uses, Use::training) < all->size())
    take_parts(data, all, {}, groups, uses);
  if (options.version == 1) return;
  data.preprocessing[seen_key] = with_uses(earlier_record(options), found.hashes, uses);
  store_ranges(data.preprocessing,
               found.has_fractions ? found.ranges : std::vector{joined(found.ranges)});
}

// Labels must be among `classes`, or with none of those, regression targets.
StoredData open_stored_for_model(const fs::path& path, Source source, const Shape& shape,
                                 const Preprocessing& preprocessing, const Names& classes,
                                 const ReadOptions& options, bool labelled) {
  if (source == Source::registered) {
    StoredData stored = open_registered(path);
    if (has_labels(*stored.train) && stored.class_names != classes) {
      fail("{} has the classes [{}], but the model has [{}]", path.string(),
           list_of(stored.class_names, 5), list_of(classes, 5));
    }
    if (preprocessing.contains(pretrained_key)) {
      resize_arrays(stored, shape, stored_resize(preprocessing));
    }
    return stored;
  }
  if (source == Source::images) {
    ImageOptions images = sized_as(shape, path);
    images.class_names = classes;
    images.labelled = labelled && !classes.empty();
    images.skip_unreadable = options.skip_unreadable;
    images.top_classes = options.top_classes;
    read_as_before(images, preprocessing);
    return open_images(path, images);
  }
  using Targets = ArrayOptions::Targets;
  const Targets labels = preprocessing.contains(masks_key) ? Targets::masks : Targets::classes;
  const Targets targets = classes.empty() ? Targets::values : labels;
  StoredData stored =
      open_arrays(path, {.labels = options.labels,
                         .targets = labelled ? targets : Targets::none,
                         .class_names = classes,
                         .channels_last = options.channels_last,
                         .version = has_number_type(preprocessing) ? data_version : 1});
  if (preprocessing.contains(pretrained_key))
    resize_arrays(stored, shape, stored_resize(preprocessing));
  return stored;
}

void tell_of(const fs::path& path, Source source, const StoredData& stored, TrainingData& data) {
  if (stored.levels != Levels()) {
    data.report.notes.push_back(fmt::format("16-bit values go from {}, as black, to {}, as white",
                                            stored.levels.black, stored.levels.white));
  }
  data.report.notes.push_back(
      fmt::format("{}: {} of shape {}", path.string(),
                  count_of(stored.train->size() + (stored.test ? stored.test->size() : 0),
                           source == Source::images ? "image" : "sample"),
                  to_string(sample_shape(*data.train))));
  if (!stored.class_names.empty()) {
    data.report.notes.push_back("classes: " + list_of(stored.class_names, 12));
  }
  tell_of_skipped(path, source, stored, data.report);
  if (source == Source::arrays) warn_of_binary_bytes(path, *data.train, data.report);
}

}  // namespace

TrainingData open_stored_for_training(const fs::path& path, Source source,
                                      const DataOptions& options) {
  refuse_columns(path, options.columns);
  StoredData stored = open_stored(path, source, options);
  if (options.tokens && source == Source::arrays && stored.train_bytes) {
    stored.train = undivided(stored.train);
    if (stored.validation) stored.validation = undivided(stored.validation);
    stored.train_bytes = false;
  }
  if (!has_labels(*stored.train)) {
    fail("{} has no labels; {}", path.string(),
         source == Source::images ? "put each class's images in a folder of its own"
                                  : "give their file with --labels");
  }
  const DataSchema* init = reader_of(options);
  const bool is_pretrained = init != nullptr && init->preprocessing.contains(pretrained_key);
  if (is_pretrained && source != Source::images) {
    resize_arrays(stored, options.input.empty() ? init->input : options.input, resize_for(options));
  }
  TrainingData data{.train = stored.train, .class_names = stored.class_names};
  const Shape shape = sample_shape(*data.train);
  if (init != nullptr) {
    data.preprocessing = init->preprocessing;
    data.train = in_model_scale(data.train, stored.train_bytes, data.preprocessing,
                                /*bound=*/false, path, data.report);
  }
  store_shape(data.preprocessing, shape);
  data.preprocessing.erase(masks_key);
  if (has_masks(*data.train)) data.preprocessing[masks_key] = "true";
  data.preprocessing.erase(layout_key);
  if (options.version > 1 && !stored.layout.empty()) data.preprocessing[layout_key] = stored.layout;
  if ((source == Source::images || is_pretrained) && options.version > 1)
    store_resize(data.preprocessing, resize_for(options));
  if (source == Source::images && options.version > 1 && (init == nullptr || init->gets_new_head)) {
    data.preprocessing[levels_key] =
        fmt::format("[{},{}]", stored.levels.black, stored.levels.white);
  }
  tell_of(path, source, stored, data);

  limit_rows(data, options);
  const bool takes_validation = stored.validation && options.validation_data.empty();
  DataOptions splitting = options;
  if (takes_validation) splitting.validation_ratio = 0;
  hold_out(data, path, splitting, stored.test != nullptr);
  data.held_out = held_out_rows(data);
  if (options.version > 1) store_number_type(data.preprocessing, stored.train_bytes);
  if (takes_validation) {
    data.validation = in_model_scale(stored.validation, stored.train_bytes, data.preprocessing,
                                     /*bound=*/true, path, data.report);
  }
  if (stored.test && options.test_ratio.value_or(0) == 0 && options.test_data.empty() &&
      options.folds == 0) {
    data.test = in_model_scale(stored.test, stored.test_bytes, data.preprocessing, /*bound=*/true,
                               path, data.report);
  }
  return data;
}

NewData open_stored_again(const fs::path& path, Source source, const Shape& input,
                          const Preprocessing& preprocessing, const Names& classes,
                          const ReadOptions& options, Purpose purpose) {
  const Shape shape = stored_shape(preprocessing, input);
  NewData data;
  StoredData stored;
  try {
    stored = open_stored_for_model(path, source, shape, preprocessing, classes, options, true);
  } catch (const OutOfMemory&) {
    throw;
  } catch (const Error& error) {
    // Folders or labels that are not the model's classes cost the accuracy, not the predictions.
    if (purpose == Purpose::test || !options.labels.empty()) throw;
    stored = open_stored_for_model(path, source, shape, preprocessing, classes, options, false);
    data.report.warnings.push_back(fmt::format("the labels are not used: {}", error.what()));
  }
  // So do images that lie beside the class folders.
  if (purpose == Purpose::prediction && source == Source::images && !stored.test &&
      std::ranges::any_of(stored.skipped_files, has_image_name)) {
    stored = open_stored_for_model(path, source, shape, preprocessing, classes, options, false);
    data.report.warnings.emplace_back("the labels are not used: some images are in no class");
  }
  if (purpose == Purpose::prediction && stored.has_unlabelled_test && options.labels.empty()) {
    stored = open_stored_for_model(path, source, shape, preprocessing, classes, options, false);
  }
  tell_of_skipped(path, source, stored, data.report);
  data.rows = stored.test ? stored.test : stored.train;
  data.files = stored.test ? stored.test_files : stored.train_files;
  if (purpose == Purpose::test && !has_labels(*data.rows)) {
    fail("{} has no labels, which a score needs; see --test-labels and --validation-labels",
         path.string());
  }

  expect_shape(path, *data.rows, shape);
  data.rows = in_model_scale(data.rows, stored.test ? stored.test_bytes : stored.train_bytes,
                             preprocessing, /*bound=*/true, path, data.report);
  data.report.notes.push_back(fmt::format("{}: {}{}", path.string(),
                                          count_of(data.rows->size(), "sample"),
                                          stored.test ? " of its test set" : ""));
  return data;
}

}  // namespace reel
