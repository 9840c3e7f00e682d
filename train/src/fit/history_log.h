#pragma once

#include <filesystem>

#include "reel/report/observer.h"
#include "reel/train/checkpoint.h"

namespace reel {

/// Keeps the older part of a long history in a file beside the checkpoint, so that the checkpoints
/// of a run do not each write all of it again. The last one does hold all, and the file then goes.
class HistoryLog {
 public:
  /// `observer` may be null.
  HistoryLog(const std::filesystem::path& checkpoint, Observer* observer);

  /// For a checkpoint that another will follow.
  Checkpoint with_recent(Checkpoint checkpoint);
  Checkpoint with_all(Checkpoint checkpoint) const;
  /// Once a checkpoint from with_all() is written.
  void remove() const;
  /// False if the file has been lost, and the older values with it.
  bool restore(const Checkpoint& checkpoint);

 private:
  std::filesystem::path file_;
  Observer* observer_;
  std::int64_t bytes_ = 0;  // of the file that count
};

}  // namespace reel
