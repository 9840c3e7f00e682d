#include "reel/io/folders.h"

#include <cerrno>
#include <ctime>
#include <system_error>

#include <fmt/chrono.h>
#include <unistd.h>

#include "reel/core/fail.h"

namespace reel {

namespace fs = std::filesystem;

bool make_folder(const fs::path& folder) {
  std::error_code error;
  const bool made = fs::create_directories(folder, error);
  if (error) fail("cannot make the folder {}: {}", folder.string(), error.message());
  return made;
}

fs::path make_run_folder(std::string_view name) {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  ::localtime_r(&now, &local);
  const std::string stem = fmt::format("{}-{:%Y%m%d-%H%M%S}", name, local);
  fs::path folder = fs::path(default_runs_folder) / stem;
  for (int number = 2; !make_folder(folder); ++number) {
    folder.replace_filename(fmt::format("{}-{}", stem, number));
  }
  return folder;
}

void expect_writable_folder(const fs::path& folder) {
  // The nearest one that exists decides. With "." behind it, a file is "not a directory".
  for (fs::path place = fs::absolute(folder); ::access((place / ".").c_str(), W_OK | X_OK) != 0;
       place = place.parent_path()) {
    if (errno == ENOENT) continue;
    fail("cannot write in {}: {}", folder.string(), std::generic_category().message(errno));
  }
}

}  // namespace reel
