#pragma once

#include <filesystem>
#include <future>

#include "reel/io/file_lock.h"
#include "reel/train/checkpoint.h"
#include "reel/train/fit.h"

namespace reel {

/// A second copy of a run's tensors, on their device and laid out as a file wants them.
class Snapshot {
 public:
  /// Takes the memory for any of these that it has none for.
  void reserve(const Tensors& tensors);
  /// Replaces each by its copy, which lasts until the next call.
  void take(Tensors& tensors);

 private:
  Tensors copies_;
};

/// The only writer of a checkpoint file, for as long as it lives.
class CheckpointWriter {
 public:
  /// Makes the folder, fails if another run holds the file or if it cannot be written, and removes
  /// what killed runs left.
  explicit CheckpointWriter(std::filesystem::path file);

  void reserve(Checkpoint checkpoint) { snapshot_.reserve(checkpoint.all_tensors()); }
  /// Copies the tensors, and writes the copies while the caller goes on.
  void write_in_background(Checkpoint checkpoint, Device device);
  /// Needs no copy.
  void write(const Checkpoint& checkpoint);
  /// Throws the error of a background write that has failed. It does not wait.
  void check();

  const CheckpointCost& cost() const { return cost_; }

 private:
  struct Written {
    std::int64_t bytes;
    double seconds;
  };
  Written write_file(const Checkpoint& checkpoint) const;
  void count(Written written);
  void finish_pending();

  std::filesystem::path file_;
  FileLock lock_;
  Snapshot snapshot_;
  CheckpointCost cost_;
  std::future<Written> pending_;  // last, since its destructor waits for the write
};

}  // namespace reel
