#include <algorithm>
#include <array>

#include "reel/core/fail.h"
#include "reel/data/arrays.h"
#include "reel/io/memory_budget.h"
#include "reel/io/text.h"

#include "array_dataset.h"
#include "formats.h"
#include "labels.h"

namespace reel {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

enum class Format : std::uint8_t { unknown, npy, npz, safetensors, idx, mnist_mini };

bool has_array_name(const fs::path& path) {
  const std::string extension = lower_case(path.extension());
  return extension == ".npy" || extension == ".npz" || extension == ".safetensors" ||
         has_idx_name(path);
}

Format format_of(const fs::path& path) {
  const std::string start = first_bytes(path, 16);
  if (is_npy(start)) return Format::npy;
  if (start.starts_with("PK")) return Format::npz;
  if (start.size() > 8 && start.substr(4, 5) == "\0\0\0\0{"sv) return Format::safetensors;
  if (is_idx(start)) return Format::idx;
  if (is_mnist_mini(path)) return Format::mnist_mini;
  return lower_case(path.extension()) == ".safetensors" ? Format::safetensors : Format::unknown;
}

ArraySets find_arrays(const fs::path& path, int version, std::vector<std::string>& left) {
  if (std::error_code error; fs::is_directory(path, error)) return open_idx_folder(path);
  switch (format_of(path)) {
    case Format::npy: return {{open_npy(open_bytes(path))}};
    case Format::npz: return pick_arrays(open_npz(path), path, version, left);
    case Format::safetensors: return pick_arrays(open_safetensors(path), path, version, left);
    case Format::idx: return {open_idx_pair(path)};
    case Format::mnist_mini: return {open_mnist_mini(path)};
    default:
      fail("{}: not an .npy, .npz, safetensors or IDX file: it starts with {}", path.string(),
           excerpt(first_bytes(path, 16)));
  }
}

StoredArray open_labels(const fs::path& path) {
  const Format format = format_of(path);
  if (format == Format::npy) return open_npy(open_bytes(path));
  if (format == Format::idx) return open_idx(path);
  fail("{}: expected labels in an .npy or IDX file", path.string());
}

void expect_rows(const StoredArray& array) {
  if (array.shape.empty() || array.shape.numel() == 0) {
    fail("{}: expected rows of numbers, got shape {}", array.name(), to_string(array.shape));
  }
}

void check(const ArrayPair& pair) {
  expect_rows(pair.x);
  expect_numbers(pair.x);
  if (!pair.y) return;
  expect_rows(*pair.y);
  if (pair.x.shape[0] != pair.y->shape[0]) {
    fail("{} has {} rows, but {} has {}", pair.x.name(), pair.x.shape[0], pair.y->name(),
         pair.y->shape[0]);
  }
}

void expect_alike(const StoredArray& train, const StoredArray& test) {
  if (std::ranges::equal(std::span(train.shape).subspan(1), std::span(test.shape).subspan(1)))
    return;
  fail("{} is {}, but {} is {}: their rows differ", train.name(), to_string(train.shape),
       test.name(), to_string(test.shape));
}

// The training set and then, as far as they can be scored like it, the test and validation sets.
std::vector<ArrayPair> checked_pairs(const fs::path& path, const ArrayOptions& options,
                                     StoredData& data) {
  ArraySets sets = find_arrays(path, options.version, data.skipped_files);
  if (!options.labels.empty()) sets.train.y = open_labels(options.labels);
  std::vector<ArrayPair> pairs = {sets.train};
  if (sets.test) pairs.push_back(*sets.test);
  for (ArrayPair& pair : pairs) {
    if (options.targets == ArrayOptions::Targets::none) pair.y.reset();
    check(pair);
  }
  const ArrayPair& train = pairs.front();
  const ArrayPair& test = pairs.back();
  expect_alike(train.x, test.x);
  if (train.y && test.y) expect_alike(*train.y, *test.y);
  if (!train.y && test.y) fail("{} has no labels, though the test set has", train.x.name());
  data.has_unlabelled_test = train.y && !test.y;
  if (data.has_unlabelled_test) pairs.pop_back();
  if (sets.validation && sets.validation->y && train.y) {
    check(*sets.validation);
    expect_alike(train.x, sets.validation->x);
    expect_alike(*train.y, *sets.validation->y);
    pairs.push_back(*sets.validation);
  }
  return pairs;
}

}  // namespace

bool holds_arrays(const fs::path& path) {
  std::error_code error;
  if (fs::is_directory(path, error)) return holds_idx_files(path);
  if (has_array_name(path)) return true;
  if (!fs::is_regular_file(path, error)) return false;  // a pipe cannot be read twice
  const Format format = format_of(path);
  return format != Format::unknown && format != Format::npz;  // a spreadsheet is a zip too
}

StoredData open_arrays(const fs::path& path, const ArrayOptions& options) {
  StoredData data;
  const std::vector<ArrayPair> pairs = checked_pairs(path, options, data);
  data.train_bytes = pairs.front().x.element.is_byte();
  data.test_bytes = pairs[pairs.size() > 1 ? 1 : 0].x.element.is_byte();
  if (pairs.size() > 2 && pairs[2].x.element.is_byte() != data.train_bytes) {
    fail("{} and {} must both hold bytes, or neither", pairs[0].x.name(), pairs[2].x.name());
  }
  std::int64_t budget = memory_budget(options.memory_bytes);
  std::vector<Rows> labels;
  for (const ArrayPair& pair : pairs) {
    if (pair.y) labels.emplace_back(*pair.y, budget);
  }
  const std::optional<Masks> masks =
      find_masks(labels, images_in(pairs.front().x, options), options);
  std::optional<Classes> classes = masks ? std::nullopt : find_classes(labels, options);
  if (masks) data.class_names = masks->names;

  if (classes) {
    data.class_names = classes->names;
    for (const Rows& array : labels) budget += array.in_memory() ? array.array().bytes() : 0;
    labels.clear();
  }
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const auto rows = std::make_shared<ArrayDataset>(
        Rows(pairs[i].x, budget), options,
        classes ? std::move(classes->of_rows[i]) : std::vector<std::int32_t>(),
        labels.empty() ? std::optional<Rows>() : labels[i], masks.value_or(Masks()).classes);
    *std::array{&data.train, &data.test, &data.validation}[i] = rows;
    data.layout = rows->layout();
  }
  return data;
}

}  // namespace reel
