// What all readers take and give.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "reel/data/dataset.h"
#include "reel/data/stored_data.h"
#include "reel/data/table_options.h"

namespace reel {

/// Whether targets are classes, numbered from 0, numbers to predict, the next tokens of a text, or
/// a class for each pixel.
enum class Task : std::uint8_t { classification, regression, language, segmentation };

/// How raw data becomes a model's input and targets. A model file keeps it.
using Preprocessing = std::map<std::string, std::string>;

/// How data was read, in lines for people.
struct DataReport {
  std::vector<std::string> notes, warnings;
};

/// How the files are to be read. Each kind of data takes what concerns it.
struct ReadOptions {
  /// An .npy or IDX file with the labels, for inputs that come without.
  std::filesystem::path labels = {};
  /// Whether arrays of four dimensions are [N, H, W, C]. By default their sizes tell.
  std::optional<bool> channels_last = {};
  TableFormat table = {};
  /// Passes over images that cannot be decoded.
  bool skip_unreadable = false;
  /// Takes the top folders for classes, even if they all have the same folders inside.
  bool top_classes = false;
};

/// What a trained model knows of its data. Weights from elsewhere know none of it.
struct DataSchema {
  Shape input;
  Preprocessing preprocessing;
  std::vector<std::string> class_names;
  /// For a model of format version 1, which records no rows: the seed and the test ratio with which
  /// its run split this data.
  std::optional<std::uint64_t> split_seed = {};
  std::optional<double> test_ratio = {};
  /// Whether the model gets a head for the data's targets, whatever they were before.
  bool gets_new_head = false;
};

/// For Task::language.
struct TextOptions {
  /// The tokens in a row; 0 means that of DataOptions::init, or 64.
  std::int64_t context = 0;
  /// The contents of a tokenizer.json. Without one, each character is a token.
  std::string tokenizer = {};
  /// Whether training rows start at random places, rather than one after another.
  bool shifts = true;
  /// More tokens stream from a scratch file. By default a quarter of the memory.
  std::optional<std::int64_t> memory_bytes = {};
};

/// How open_data reads, splits and prepares.
struct DataOptions {
  ReadOptions read = {};
  TableColumns columns = {};
  /// By default the targets tell. Only Task::language reads a file or folder as text.
  std::optional<Task> task = {};
  /// Without a task, a table's target of numbers is a regression target, however few its values.
  bool prefer_regression = false;
  /// Without a task, arrays of a few whole numbers in the images' size are masks.
  bool prefer_masks = false;

  /// Bytes in arrays are tokens, and so are not divided by 255.
  bool tokens = false;

  /// Read in the same way as the training data.
  std::filesystem::path test_data = {}, test_labels = {};
  /// Without test_data, the share of each class that is held out. The default is the test set
  /// that comes with the data, or else default_test_ratio.
  std::optional<double> test_ratio = {};
  /// Rows for early stopping and whatever else chooses, which the test rows never do. They are read
  /// from validation_data, or else are this share of all rows, held out besides the test's.
  std::filesystem::path validation_data = {}, validation_labels = {};
  double validation_ratio = 0;
  /// Cross-validation: with 2 or more, the test rows are part number `fold`, from 0, of so many.
  std::int64_t folds = 0, fold = 0;
  /// Of more rows, so many are drawn, class by class, for training and holding out together. A test
  /// set of its own is kept whole, and does not count. 0 means all.
  std::int64_t most_rows = 0;
  std::uint64_t seed = 0;

  /// The shape to give a sample. Images are resized to [C, H, W], with 1 or 3 channels; other
  /// samples must have as many numbers already.
  Shape input = {};
  /// Without `input`, images are resized to a square of this side; 0 leaves it to open_images.
  std::int64_t image_size = 0;
  /// Training images are mirrored at random, and shifted by up to so many pixels.
  bool flip = false;
  std::int64_t crop = 0;

  /// Of the model that training starts from; see schema_of. The data is prepared as that model's
  /// was, and no row that it has seen is held out.
  std::optional<DataSchema> init = {};
  /// Numeric by default. Weights that name no classes need it wherever the two orders differ.
  std::optional<ClassOrder> class_order = {};
  /// An earlier one, from data_version_of, continues a checkpoint or an ensemble of its time.
  int version = data_version;
  TextOptions text = {};
  /// By default that of `init`, or else `pad`.
  std::optional<Resize::Mode> resize = {};
  /// Of training images, beside `flip` and `crop`.
  AugmentOptions augment = {};
};

/// The share that is held out of data without a test set.
inline constexpr double default_test_ratio = 0.2;
/// The share that is held out for validation, where something chooses and none is given.
inline constexpr double default_validation_ratio = 0.15;

/// Inputs that stand side by side.
struct InputSpan {
  std::int64_t first = 0, count = 0;
};

/// In a batch, x is float32, and y is int64 [N] classes or float32 [N, outputs] values. Of a text,
/// both are int64 [N, context] tokens. Masks are int64 [N, H, W].
struct TrainingData {
  std::shared_ptr<const Dataset> train;
  /// Null if nothing is held out.
  std::shared_ptr<const Dataset> test;
  /// The shape of one sample.
  Shape input;
  Task task = Task::classification;
  /// The number of classes, of regression targets, or of tokens in the vocabulary.
  std::int64_t outputs = 0;
  std::vector<std::string> class_names;
  Preprocessing preprocessing;
  DataReport report;
  /// The rows that were split off the training data: none of a test set of its own.
  std::int64_t held_out = 0;
  /// Null unless the options ask for it.
  std::shared_ptr<const Dataset> validation;
  int version = data_version;
  /// Whether the model of DataOptions::init was trained on a good part of these rows.
  bool is_known = false;
  /// For each of a table's columns of categories: its one-hot inputs.
  std::vector<InputSpan> one_hot = {};
  bool is_augmented = false;
};

/// A column that goes from new data into the predictions as it is.
struct KeptColumn {
  std::string name;
  std::vector<std::string> cells;
};

/// Rows for a trained model: one for each of the file's, in order.
struct NewData {
  /// y is undefined without labels. For a row that lacks its label it is -1 or NaN, and a class
  /// that the model does not know is the number of classes.
  std::shared_ptr<const Dataset> rows;
  /// For images: each row's file.
  std::vector<std::string> files;
  DataReport report;
  std::vector<KeptColumn> kept = {};
};

/// A regression target in its own units is `mean + scale * y`, for a target or a model's output y.
struct TargetScale {
  double mean = 0;
  double scale = 1;
};

}  // namespace reel
