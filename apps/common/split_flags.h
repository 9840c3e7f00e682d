// Which rows are held out, for every command that trains.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "reel/data/open.h"

#include "common/flag.h"
#include "common/run.h"

namespace reel::apps {

/// What a split depends on besides its own flags.
struct SplitNeeds {
  /// Whether early stopping or the plateau schedule will watch held-out rows.
  bool chooses = false;
  bool has_validation_data = false;
  /// With --resume: the checkpoint or the folder of members, within the run's folder, and the
  /// pattern of its files.
  std::string stored, stored_files;
};

struct SplitFlags {
  std::optional<double> test_ratio, validation_ratio;
  std::optional<std::uint64_t> split_seed;
  std::optional<std::int64_t> given_version;

  // From settle().
  std::uint64_t seed = 0;
  int version = data_version;
  bool is_swept = false;

  std::vector<Flag> declare(double default_test_ratio, double default_validation_ratio);

  /// Completes the schema of a model file that does not record its rows: from the configuration
  /// beside it, or without one, as if its run had been this one. Every rank calls it,
  /// after settle().
  void recall_split(const Run& run, const std::filesystem::path& init,
                    const std::filesystem::path& data, DataSchema& schema);
  /// The version that the flag or a sweep asks for. Every rank calls it.
  std::optional<std::int64_t> asked_version(const Run& run) const;
  /// Takes in what a sweep asks for through the environment. Every rank calls it.
  void settle(const Run& run, const SplitNeeds& needs, double default_validation_ratio);
};

}  // namespace reel::apps
