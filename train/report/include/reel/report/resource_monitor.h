#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "reel/distributed/ranks.h"

namespace reel {

/// What becomes of a file that is there already.
struct ResourceMonitorOptions {
  /// Keeps the file's rows, if it has any, and continues their clock. Else the file starts anew.
  bool resume = false;
};

/// Samples the process's CPU use and memory on a thread of its own, until stop() or its end: every
/// 20 ms at first, and less often as the run grows long.
class ResourceMonitor {
 public:
  struct Sample {
    double seconds = 0;
    /// The mean since the sample before; 100 is one busy core.
    double cpu_percent = 0;
    std::int64_t resident_bytes = 0;
    /// The resident bytes less those of mapped files, which the system can take back.
    std::int64_t own_bytes = 0;
  };

  /// Each sample goes into the file at once, so a killed run leaves its rows. An empty path keeps
  /// them in memory only.
  explicit ResourceMonitor(const std::filesystem::path& csv_file = {},
                           ResourceMonitorOptions options = {});
  ~ResourceMonitor();
  ResourceMonitor(const ResourceMonitor&) = delete;
  ResourceMonitor& operator=(const ResourceMonitor&) = delete;

  /// Takes a last sample and returns at once. An Error if a row could not be written.
  void stop();

  /// So far, in order.
  std::vector<Sample> samples() const;
  /// Draws CPU use above memory, as plot() does.
  void plot(const std::filesystem::path& png,
            const std::string& title = "CPU use and memory") const;

 private:
  friend class RankResources;
  std::vector<Sample> samples_since_start() const;

  class Sampler;
  std::unique_ptr<Sampler> sampler_;
};

/// What the monitors of several ranks have seen since they were made.
class RankResources {
 public:
  /// Every rank makes one, from its own monitor, and each gets the samples of all.
  RankResources(const ResourceMonitor& monitor, const Ranks& ranks);

  /// By rank.
  const std::vector<std::vector<ResourceMonitor::Sample>>& samples() const { return samples_; }
  /// A monitor's columns, after one for the rank. Replaces the file atomically.
  void save_csv(const std::filesystem::path& file) const;
  /// CPU use above resident memory, with a curve for each rank.
  void plot(const std::filesystem::path& png,
            const std::string& title = "CPU use and memory of each rank") const;

 private:
  std::vector<std::vector<ResourceMonitor::Sample>> samples_;
};

}  // namespace reel
