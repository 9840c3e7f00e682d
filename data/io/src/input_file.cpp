#include "reel/io/input_file.h"

#include <cerrno>
#include <system_error>

#include <sys/stat.h>
#include <unistd.h>

#include "reel/core/fail.h"

namespace reel {
namespace {

FileStamp stamp_of(const struct stat& status) {
  // A time may be anything, so this may wrap.
  const auto seconds = static_cast<std::uint64_t>(status.st_mtim.tv_sec);
  return {status.st_size,
          static_cast<std::int64_t>(seconds * 1'000'000'000 + status.st_mtim.tv_nsec)};
}

}  // namespace

FileStamp FileStamp::of(const std::filesystem::path& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 ? stamp_of(status) : FileStamp();
}

void FileStamp::expect_same(const FileStamp& earlier, const std::string& name) const {
  if (size == earlier.size && modified_ns == earlier.modified_ns) return;
  fail("{} has changed while it was in use{}; leave it as it is until the run ends, or use a copy",
       name, size < earlier.size ? ": it is truncated" : "");
}

InputFile::InputFile(const std::filesystem::path& path)
    : name_(path.string()), file_(std::fopen(path.c_str(), "rbe"), &std::fclose) {
  if (!file_) fail_with_errno();
  struct stat status{};
  if (::fstat(::fileno(file_.get()), &status) != 0) fail_with_errno();
  if (S_ISDIR(status.st_mode)) fail("cannot read {}: it is a folder", name_);
  opened_ = stamp_of(status);
}

std::int64_t InputFile::size() const {
  struct stat status{};
  if (::fstat(::fileno(file_.get()), &status) != 0) fail_with_errno();
  if (!S_ISREG(status.st_mode)) {
    fail("cannot read {}: it is a device or a pipe, not a regular file", name_);
  }
  return status.st_size;
}

std::int64_t InputFile::read_some(std::span<std::byte> bytes) {
  if (bytes.empty()) return 0;
  const std::size_t count = std::fread(bytes.data(), 1, bytes.size(), file_.get());
  if (std::ferror(file_.get())) fail_with_errno();
  return static_cast<std::int64_t>(count);
}

void InputFile::read(std::span<std::byte> bytes) {
  if (read_some(bytes) != std::ssize(bytes)) fail("{}: the file is truncated", name_);
}

std::int64_t InputFile::read_some_at(std::int64_t offset, std::span<std::byte> bytes) const {
  std::int64_t done = 0;
  while (done < std::ssize(bytes)) {
    const std::int64_t count =
        ::pread(::fileno(file_.get()), &bytes[done], bytes.size() - done, offset + done);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) fail_with_errno();
    if (count > 0) done += count;
  }
  expect_unchanged();
  return done;
}

void InputFile::expect_unchanged() const {
  struct stat status{};
  if (::fstat(::fileno(file_.get()), &status) != 0) fail_with_errno();
  // A file without a name is a scratch file, or has been replaced as a whole.
  if (status.st_nlink > 0) stamp_of(status).expect_same(opened_, name_);
}

void InputFile::fail_with_errno() const {
  const std::error_code error(errno, std::generic_category());
  fail("cannot read {}: {}", name_, error.message());
}

}  // namespace reel
