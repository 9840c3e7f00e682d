#include "reel/io/scratch_file.h"

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include <unistd.h>

#include "reel/core/fail.h"

namespace reel {

ScratchFile::ScratchFile(std::string purpose, std::string remedy)
    : purpose_(std::move(purpose)), remedy_(std::move(remedy)) {
  const char* folder = std::getenv("TMPDIR");
  folder_ = folder != nullptr ? folder : "/var/tmp";  // /tmp is often held in memory
  std::string path = folder_ + "/reel-XXXXXX";
  const int descriptor = ::mkstemp(path.data());
  if (descriptor < 0) fail_with_errno();
  writer_.reset(::fdopen(descriptor, "wb"));
  if (writer_ == nullptr) fail_with_errno();
  reader_ = std::make_unique<InputFile>(path);
  ::unlink(path.c_str());
}

void ScratchFile::append(std::span<const std::byte> bytes) {
  const bool written = std::fwrite(bytes.data(), 1, bytes.size(), writer_.get()) == bytes.size();
  if (!written || std::fflush(writer_.get()) != 0) fail_with_errno();
}

void ScratchFile::fail_with_errno() const {
  const std::error_code error(errno, std::generic_category());
  fail("{}, which cannot be written to {}: {}; set TMPDIR{}", purpose_, folder_, error.message(),
       remedy_);
}

}  // namespace reel
