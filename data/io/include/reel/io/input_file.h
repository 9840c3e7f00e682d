#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

namespace reel {

static_assert(std::endian::native == std::endian::little,
              "numbers are stored as they lie in memory");

/// What a write to a file changes.
struct FileStamp {
  std::int64_t size = 0;
  std::int64_t modified_ns = 0;

  /// All zero if there is no such file.
  static FileStamp of(const std::filesystem::path& path);
  /// Fails, with the file's name, unless this is still its `earlier` stamp.
  void expect_same(const FileStamp& earlier, const std::string& name) const;
};

/// A file or pipe that is read from start to end. Every error names it.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  const std::string& name() const { return name_; }
  /// For C libraries.
  std::FILE* handle() const { return file_.get(); }
  /// In bytes. An error for a pipe, which has no size.
  std::int64_t size() const;

  /// Fills `bytes` as far as the file goes, and returns how far that was.
  std::int64_t read_some(std::span<std::byte> bytes);
  /// Fills all of `bytes`.
  void read(std::span<std::byte> bytes);
  /// Like read_some from `offset`, but it leaves the position alone, and threads may call it at
  /// once. It is for files that stay open, so it also calls expect_unchanged().
  std::int64_t read_some_at(std::int64_t offset, std::span<std::byte> bytes) const;
  /// Fails if the file has been written since it was opened. Another file may have taken its name.
  void expect_unchanged() const;

 private:
  [[noreturn]] void fail_with_errno() const;

  std::string name_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  FileStamp opened_;
};

}  // namespace reel
