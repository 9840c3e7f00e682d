#include "reel/io/atomic_file.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "reel/core/fail.h"

namespace reel {
namespace {

namespace fs = std::filesystem;

// Makes a rename survive a power cut. Some file systems cannot sync a folder, which is no error.
void sync_folder(const fs::path& folder) {
  const int descriptor = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  ::fsync(descriptor);
  ::close(descriptor);
}

// A temporary file's name is this, the process's number and an attempt's, and the suffix.
std::string temporary_prefix(const fs::path& target) {
  return fmt::format(".{}.", target.filename().string().substr(0, 200));
}
constexpr std::string_view temporary_suffix = ".tmp";

// Has `make` create a file under a temporary name that nothing has. Empty, with errno, if it fails.
template <class Make>
fs::path make_temporary(const fs::path& target, const Make& make) {
  for (int attempt = 0;; ++attempt) {
    fs::path name = target.parent_path() / fmt::format("{}{}-{}{}", temporary_prefix(target),
                                                       ::getpid(), attempt, temporary_suffix);
    if (make(name.c_str())) return name;
    if (errno != EEXIST) return {};
  }
}

std::string path_of(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

// A file without a name vanishes however the process ends. Not every file system has them, and
// naming one takes /proc; without either, the result is -1.
int open_nameless(const fs::path& folder) {
  const int descriptor = ::open(folder.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
  if (descriptor < 0 || ::access(path_of(descriptor).c_str(), F_OK) == 0) return descriptor;
  ::close(descriptor);
  return -1;
}

bool is_temporary_of(std::string_view name, std::string_view prefix) {
  if (!name.starts_with(prefix)) return false;
  name.remove_prefix(prefix.size());
  const std::size_t end = name.find_first_not_of("0123456789-");
  return end != 0 && end != std::string_view::npos && name.substr(end) == temporary_suffix;
}

}  // namespace

// Writes that bypass the cache must be aligned, in memory and in the file.
struct AtomicFile::Block {
  alignas(4096) std::array<std::byte, 8 << 20> bytes;
};

AtomicFile::AtomicFile(fs::path path)
    : path_(std::move(path)), block_(std::make_unique_for_overwrite<Block>()) {
  if (path_.empty()) fail("cannot write a file with an empty name");
  std::error_code error;
  const fs::file_status old = fs::status(path_, error);
  if (fs::is_directory(old)) fail("cannot write {}: it is a folder", path_.string());
  if (fs::exists(old) && !fs::is_regular_file(old)) {
    fail("cannot write {}: it is a device or a pipe, not a regular file", path_.string());
  }
  target_ = fs::weakly_canonical(fs::absolute(path_), error);
  if (error) fail("cannot write {}: {}", path_.string(), error.message());

  descriptor_ = open_nameless(target_.parent_path());
  if (descriptor_ < 0) {
    temporary_ = make_temporary(target_, [&](const char* name) {
      descriptor_ = ::open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
      return descriptor_ >= 0;
    });
    if (temporary_.empty()) fail_with_errno();
  }
  if (fs::exists(old)) ::fchmod(descriptor_, static_cast<mode_t>(old.permissions()));
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void AtomicFile::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const std::size_t part = std::min(bytes.size(), block_->bytes.size() - filled_);
    std::copy_n(bytes.data(), part, block_->bytes.data() + filled_);
    filled_ += part;
    bytes = bytes.subspan(part);
    if (filled_ == block_->bytes.size()) write_block();
  }
}

void AtomicFile::write_block() {
  bypass_cache(filled_ == block_->bytes.size());
  std::span<const std::byte> bytes(block_->bytes.data(), std::exchange(filled_, 0));
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes = bytes.subspan(written);
    } else if (errno == EINVAL && bypassing_) {  // not aligned enough, as after a short write
      bypass_cache(false);
    } else if (errno != EINTR) {
      fail_with_errno();
    }
  }
}

void AtomicFile::bypass_cache(bool bypass) {
  if (bypass == bypassing_) return;
  const bool changed = ::fcntl(descriptor_, F_SETFL, bypass ? O_DIRECT : 0) == 0;
  bypassing_ = bypass && changed;
}

void AtomicFile::commit() {
  write_block();
  if (::fsync(descriptor_) != 0) fail_with_errno();
  if (temporary_.empty()) {
    temporary_ = make_temporary(target_, [&](const char* name) {
      return ::linkat(AT_FDCWD, path_of(descriptor_).c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) ==
             0;
    });
    if (temporary_.empty()) fail_with_errno();
  }
  if (::close(std::exchange(descriptor_, -1)) != 0) fail_with_errno();
  if (::rename(temporary_.c_str(), target_.c_str()) != 0) fail_with_errno();
  temporary_.clear();
  sync_folder(target_.parent_path());
}

void AtomicFile::fail_with_errno() const {
  const std::error_code error(errno, std::generic_category());
  fail("cannot write {}: {}", path_.string(), error.message());
}

void write_file(const fs::path& path, std::string_view contents) {
  AtomicFile file(path);
  file.write(contents);
  file.commit();
}

void remove_abandoned_writes(const fs::path& path) {
  std::error_code ignored;  // they only waste space
  const fs::path target = fs::weakly_canonical(fs::absolute(path), ignored);
  const std::string prefix = temporary_prefix(target);
  for (const auto& entry : fs::directory_iterator(target.parent_path(), ignored)) {
    if (is_temporary_of(entry.path().filename().string(), prefix)) fs::remove(entry, ignored);
  }
}

}  // namespace reel
