#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "reel/core/context.h"
#include "reel/distributed/ranks.h"

#include "common/flag.h"

namespace reel::apps {

/// The flags that every command takes.
struct CommonFlags {
  std::string device = "auto";
  Precision precision = Precision::float32;
  std::optional<std::int64_t> threads;
  std::uint64_t seed = 0;
  std::filesystem::path out, config;
  std::vector<std::filesystem::path> plugins;
  bool overwrite = false;
  bool json = false;
  bool no_plots = false;
  bool quiet = false;
  double stall_limit = RanksOptions().stall_seconds;

  std::vector<Flag> declare(bool for_ranks);
};

}  // namespace reel::apps
