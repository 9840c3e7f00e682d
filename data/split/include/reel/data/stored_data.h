#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "reel/data/dataset.h"

namespace reel {

/// Numbers the rules by which data is read and split; see docs/formats.md. Work that was begun
/// under earlier rules goes on under them.
inline constexpr int data_version = 2;

/// How class folders that are all numbers are sorted: 1, 2, 10, or as in torchvision 1, 10, 2.
enum class ClassOrder : std::uint8_t { numeric, alphabetical };

/// The values of a 16-bit image that become black and white.
struct Levels {
  std::int64_t black = 0, white = 65'535;
  bool operator==(const Levels&) const = default;
};

/// What open_arrays or open_images found. In a batch, x is float32 and y is int64 [N] classes,
/// float32 [N, ...] values, or undefined if there are no labels. Rows that are kept in memory are
/// in the context's CPU pool, and count against its limit.
struct StoredData {
  std::shared_ptr<const Dataset> train;
  /// Null unless the files hold a test set of their own.
  std::shared_ptr<const Dataset> test;
  /// The name of each class index; empty unless the targets are classes.
  std::vector<std::string> class_names;
  /// For images: each row's file, relative to the folder.
  std::vector<std::string> train_files, test_files;
  /// The folder's other files, hidden ones aside, or the file's other arrays, which were not read.
  std::vector<std::string> skipped_files;
  /// Whether the inputs were bytes, and so have been divided by 255.
  bool train_bytes = true, test_bytes = true;
  /// Null unless the files hold a validation set beside their test set.
  std::shared_ptr<const Dataset> validation = {};
  /// For images.
  Levels levels = {};
  /// Images that were not read, and why, in lines for people.
  std::vector<std::string> warnings = {};
};

}  // namespace reel
