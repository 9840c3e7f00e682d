#include "reel/io/log_file.h"

#include <cerrno>
#include <fstream>
#include <sstream>
#include <system_error>

#include "reel/core/fail.h"

namespace reel {

namespace fs = std::filesystem;

std::string read_log(const fs::path& file) {
  const std::ifstream stream(file, std::ios::binary);
  if (!stream) fail("cannot read {}: {}", file.string(), std::generic_category().message(errno));
  std::ostringstream contents;
  contents << stream.rdbuf();
  return std::move(contents).str();
}

void append_to_log(const fs::path& file, std::string_view bytes) {
  std::ofstream stream(file, std::ios::binary | std::ios::app | std::ios::ate);
  const std::streamoff length = stream.tellp();
  if (stream.is_open()) {
    stream << bytes;
    stream.close();
  }
  if (stream) return;
  const std::string reason = std::generic_category().message(errno);
  std::error_code ignored;
  if (length >= 0) fs::resize_file(file, length, ignored);
  fail("cannot write {}: {}", file.string(), reason);
}

void remove_log(const fs::path& file) {
  std::error_code error;
  fs::remove(file, error);
  if (error) fail("cannot replace {}: {}", file.string(), error.message());
}

}  // namespace reel
