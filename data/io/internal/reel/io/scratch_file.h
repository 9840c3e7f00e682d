#pragma once

#include <string>

#include "reel/io/input_file.h"

namespace reel {

/// A file in TMPDIR or /var/tmp that has no name, so not even a kill leaves it behind.
class ScratchFile {
 public:
  /// An error is `purpose`, the folder and the cause, and then `remedy`.
  ScratchFile(std::string purpose, std::string remedy);

  void append(std::span<const std::byte> bytes);
  /// Threads may call it at once.
  std::int64_t read_some(std::int64_t offset, std::span<std::byte> bytes) const {
    return reader_->read_some_at(offset, bytes);
  }

 private:
  [[noreturn]] void fail_with_errno() const;

  std::string purpose_, remedy_, folder_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> writer_{nullptr, std::fclose};
  std::unique_ptr<InputFile> reader_;
};

}  // namespace reel
