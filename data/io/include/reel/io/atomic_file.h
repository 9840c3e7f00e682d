#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

namespace reel {

/// Replaces a file in one step. Bytes go to a temporary file beside the target, and commit()
/// renames it: after a crash or a write error the old file is still whole.
///
/// A large file bypasses the page cache where the file system allows it. That takes a tenth of the
/// CPU time, which a checkpoint that is written in the background would take from training.
class AtomicFile {
 public:
  /// The folder must exist. A symbolic link is followed, and an old file's permissions are kept.
  explicit AtomicFile(std::filesystem::path path);
  /// Removes the temporary file unless it was committed.
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }

  /// Flushes to the disk and puts the file in its place.
  void commit();

 private:
  struct Block;

  void write_block();
  void bypass_cache(bool bypass);
  [[noreturn]] void fail_with_errno() const;

  std::filesystem::path path_;    // as given, for messages
  std::filesystem::path target_;  // with links resolved
  std::filesystem::path temporary_;
  int descriptor_ = -1;
  std::unique_ptr<Block> block_;
  std::size_t filled_ = 0;  // of the block
  bool bypassing_ = false;
};

/// Replaces the file at `path` with `contents`, through an AtomicFile.
void write_file(const std::filesystem::path& path, std::string_view contents);

/// Removes the temporary files that killed processes left while they wrote `path`. The caller must
/// be its only writer.
void remove_abandoned_writes(const std::filesystem::path& path);

}  // namespace reel
