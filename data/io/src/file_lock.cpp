#include "reel/io/file_lock.h"

#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "reel/core/fail.h"

namespace reel {
namespace {

bool is_at(int descriptor, const std::filesystem::path& path) {
  struct stat opened{};
  struct stat named{};
  return ::fstat(descriptor, &opened) == 0 && ::stat(path.c_str(), &named) == 0 &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

}  // namespace

FileLock::FileLock(const std::filesystem::path& file, bool waits)
    : path_(std::filesystem::absolute(file).parent_path() /
            fmt::format(".{}.lock", file.filename().string().substr(0, 200))) {
  // An owner removes the lock's file as it leaves, so the one that was opened may be gone by the
  // time that it is locked.
  for (;;) {
    descriptor_ = ::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor_ < 0) {
      const std::error_code error(errno, std::generic_category());
      fail("cannot write {}: {}", file.string(), error.message());
    }
    const int error = ::flock(descriptor_, LOCK_EX | (waits ? 0 : LOCK_NB)) == 0 ? 0 : errno;
    if (error != EWOULDBLOCK && (error != 0 || is_at(descriptor_, path_))) return;
    ::close(descriptor_);
    if (error == EWOULDBLOCK) {
      fail("{} is in use by another run; wait for it to end, or choose another place",
           file.string());
    }
  }
}

FileLock::~FileLock() {
  ::unlink(path_.c_str());
  ::close(descriptor_);
}

}  // namespace reel
