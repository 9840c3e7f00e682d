#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string_view>

namespace reel {

/// Replaces a file in one step. Bytes go, unbuffered, to a temporary file beside the target, and
/// commit() renames it: after a crash or a write error the old file is still whole.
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
  [[noreturn]] void fail_with_errno() const;

  std::filesystem::path path_;    // as given, for messages
  std::filesystem::path target_;  // with links resolved
  std::filesystem::path temporary_;
  int descriptor_ = -1;
};

/// Replaces the file at `path` with `contents`, through an AtomicFile.
void write_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace reel
