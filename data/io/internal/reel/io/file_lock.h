#pragma once

#include <filesystem>

namespace reel {

/// Claims the right to write a file, against other processes and threads. The claim ends with this
/// object, or with the process however that ends. On a file system without locks it holds nothing.
class FileLock {
 public:
  /// Fails if the file is claimed already. The file need not exist, but its folder must.
  /// With `waits`, it waits for the other claim to end instead.
  explicit FileLock(const std::filesystem::path& file, bool waits = false);
  ~FileLock();
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;

  /// The hidden file beside the claimed one, which carries the lock.
  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  int descriptor_ = -1;
};

}  // namespace reel
