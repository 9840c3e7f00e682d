#pragma once

#include <filesystem>
#include <string>

#include "reel/core/stopwatch.h"
#include "reel/train/result_folder.h"

#include "journal.h"

namespace reel::sweeps {

/// A worker's sign of life: a file that it keeps locked and touches every few seconds. The lock
/// tells others on its machine of its death at once. Across machines locks cannot be trusted, and
/// the file's age tells.
class Presence {
 public:
  /// `folder` must exist.
  explicit Presence(std::filesystem::path folder);
  ~Presence();
  Presence(const Presence&) = delete;
  Presence& operator=(const Presence&) = delete;

  const std::string& name() const { return name_; }
  /// A process that inherits this keeps the worker's runs from being taken over.
  int descriptor() const { return descriptor_; }
  /// To be called at least once a second or so.
  void beat();
  bool is_alive(const std::string& worker) const;

 private:
  std::filesystem::path folder_;
  std::string name_, boot_id_;
  int descriptor_ = -1;
  Stopwatch since_beat_;
};

/// How a sweep holds its folder. It continues the pending sweep there, if it is that one.
ResultOptions result_options(const Definition& definition, const SweepOptions& options);

/// Commits a pending sweep that the caller has left. False if that falls to another worker.
bool replace_earlier_sweep(ResultFolder& results);

/// A sweep's folder, opened by one worker.
class Folder {
 public:
  /// Starts the sweep there, joins it or extends it. Another sweep's folder is left as it is.
  Folder(const std::filesystem::path& folder, const Definition& definition,
         const SweepOptions& options);

  const std::filesystem::path path;
  Presence presence;
  Journal journal;
  DataWatch data;
};

/// Where a run keeps its own files.
std::filesystem::path run_folder(const std::filesystem::path& sweep, std::int64_t run_num,
                                 std::uint64_t seed);

}  // namespace reel::sweeps
