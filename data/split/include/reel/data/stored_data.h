#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "reel/data/dataset.h"

namespace reel {

/// Numbers the rules by which data is read and split; see docs/reference/formats.md. Work that was
/// begun under earlier rules goes on under them.
inline constexpr int data_version = 2;

/// How class folders that are all numbers are sorted: 1, 2, 10, or as in torchvision 1, 10, 2.
enum class ClassOrder : std::uint8_t { numeric, alphabetical };

/// The values of a 16-bit image that become black and white.
struct Levels {
  std::int64_t black = 0, white = 65'535;
  bool operator==(const Levels&) const = default;
};

/// How an image gets the size that a model takes.
struct Resize {
  enum class Mode : std::uint8_t {
    stretch,
    crop,  ///< keeps the aspect ratio, and cuts off both ends of what is too long
    pad,   ///< keeps the aspect ratio, with black beside what is too short
  };
  Mode mode = Mode::stretch;
  /// For `crop`: the image is scaled to the size over this, so all of its edges are cut off.
  double crop_share = 1;
  /// Pillow's bicubic filter, in place of its bilinear one.
  bool bicubic = false;
  /// Where a crop would start half a pixel in: torchvision rounds to even, and others down.
  bool rounds_to_even = false;
};

/// What AugmentedImages does to each image.
struct AugmentOptions {
  /// Mirrors half of the images, left to right.
  bool flip = false;
  /// Crops each image to its own size from a copy with this many zeros on every side.
  std::int64_t crop_padding = 0;
  /// Random resized crop: enlarges a part with at least this share of the area, whose aspect ratio
  /// is from 3/4 to 4/3 of the image's. 1 is none.
  double resized_crop = 1;
  /// Brightness, contrast and saturation each change by a factor within so much of 1.
  double color_jitter = 0;
  /// Blacks out a rectangle whose sides are this share of the image's.
  double cutout = 0;
  /// Mixup's alpha. An image keeps its target, and a share of itself from Beta(alpha + 1, alpha),
  /// which gives the same expected gradient as mixing the targets too.
  double mixup = 0;

  bool operator==(const AugmentOptions&) const = default;
};

/// What open_arrays or open_images found. In a batch, x is float32 and y is int64 [N] classes,
/// int64 [N, H, W] masks, float32 [N, ...] values, or undefined if there are no labels. Rows that
/// are kept in memory are in the context's CPU pool, and count against its limit.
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
  /// For arrays of images that the file does not hold as [N, C, H, W]: "HW" or "HWC".
  std::string layout = {};
  /// Whether the files hold a test set that was left out, since only it lacks labels.
  bool has_unlabelled_test = false;
};

}  // namespace reel
