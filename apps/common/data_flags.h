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
#include "common/training_flags.h"

namespace reel::apps {

/// How files are read, for training and for prediction.
std::vector<Flag> declare_read_flags(ReadOptions& options);

/// What to train on.
struct DataFlags {
  std::filesystem::path data;
  DataOptions options;
  std::optional<Shape> input_shape;
  std::optional<std::int64_t> classes, context;
  std::filesystem::path tokenizer;
  /// The default of options.most_rows for work that was begun under version 1 of the data's rules.
  std::optional<std::int64_t> rows_under_version_1;
  /// What open() has read the data with.
  DataOptions settled;

  std::vector<Flag> declare();

  /// Opens the data and tells how it was read. Without a `model`, that of --init becomes it.
  TrainingData open(const Run& run, std::optional<std::string>& model, TrainingFlags& training,
                    SplitNeeds needs);

 private:
  TrainingData fake(const std::string& model, const Shape& usual_sample) const;
  bool is_text(const std::optional<std::string>& model, const std::optional<ModelInfo>& init) const;
  TextOptions text_options(const Run& run, std::string_view model,
                           const TrainingFlags& training) const;
  void take_hints_of_regression(std::string_view model, const std::optional<std::string>& loss);
};

void tell(const Run& run, const DataReport& report);

}  // namespace reel::apps
