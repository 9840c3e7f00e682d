#pragma once

#include <memory>
#include <string>
#include <vector>

#include "reel/data/dataset.h"

namespace reel {

/// What open_arrays or open_images found. In a batch, x is float32 and y is int64 [N] classes,
/// float32 [N, ...] values, or undefined if there are no labels. Rows that are kept in memory are
/// in the context's CPU pool, and count against its limit.
struct StoredData {
  std::shared_ptr<const Dataset> train;
  /// Null unless the files hold a test set of their own.
  std::shared_ptr<const Dataset> test;
  /// The name of each class index; empty unless the targets are classes.
  std::vector<std::string> class_names;
  /// For pictures: each row's file, relative to the folder.
  std::vector<std::string> train_files, test_files;
  /// The folder's other files, hidden ones aside, which were not read.
  std::vector<std::string> skipped_files;
};

}  // namespace reel
