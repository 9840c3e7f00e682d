#include "reel/data/atomic_file.h"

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

}  // namespace

AtomicFile::AtomicFile(fs::path path) : path_(std::move(path)) {
  if (path_.empty()) fail("cannot write a file with an empty name");
  std::error_code error;
  const fs::file_status old = fs::status(path_, error);
  if (fs::is_directory(old)) fail("cannot write {}: it is a folder", path_.string());
  if (fs::exists(old) && !fs::is_regular_file(old)) {
    fail("cannot write {}: it is a device or a pipe, not a regular file", path_.string());
  }
  target_ = fs::weakly_canonical(fs::absolute(path_), error);
  if (error) fail("cannot write {}: {}", path_.string(), error.message());

  const std::string name = target_.filename().string().substr(0, 200);  // leaves room for a suffix
  for (int attempt = 0; descriptor_ < 0; ++attempt) {
    temporary_ = target_.parent_path() / fmt::format(".{}.{}-{}.tmp", name, ::getpid(), attempt);
    descriptor_ = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor_ < 0 && errno != EEXIST) fail_with_errno();
  }
  if (fs::exists(old)) ::fchmod(descriptor_, static_cast<mode_t>(old.permissions()));
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void AtomicFile::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_with_errno();
    if (written > 0) bytes = bytes.subspan(written);
  }
}

void AtomicFile::commit() {
  if (::fsync(descriptor_) != 0) fail_with_errno();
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

}  // namespace reel
