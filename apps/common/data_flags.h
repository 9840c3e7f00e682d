// The flags of the commands that read a user's data.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reel/data/open.h"

#include "common/flag.h"
#include "common/run.h"

namespace reel::apps {

/// How files are read, for training and for prediction.
std::vector<Flag> declare_read_flags(ReadOptions& options);

/// What to train on.
struct DataFlags {
  std::filesystem::path data;
  DataOptions options;
  std::optional<Shape> input_shape;
  std::optional<std::int64_t> classes;

  std::vector<Flag> declare();

  /// Squared error on a model's raw outputs asks for quantities. Call it before open().
  void take_hints_of_regression(std::string_view model, const std::optional<std::string>& loss);
  /// Opens the data and tells how it was read. `model` is --model, which may be empty.
  TrainingData open(const Run& run, std::string_view model, std::optional<double> test_ratio);
};

void tell(const Run& run, const DataReport& report);

}  // namespace reel::apps
