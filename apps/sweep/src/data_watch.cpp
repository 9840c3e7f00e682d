#include "data_watch.h"

#include <algorithm>
#include <ctime>
#include <set>

#include <sys/stat.h>
#include <unistd.h>

#include "reel/core/fail.h"
#include "reel/io/digest.h"
#include "reel/io/text.h"
#include "reel/train/file_kinds.h"
#include "reel/train/file_record.h"

#include "words.h"

namespace reel::sweeps {
namespace {

namespace fs = std::filesystem;
using results::matches;

bool has_data_name(const fs::path& file) {
  const std::string name = lower_case(file.filename());
  return matches(
      "*@(-ubyte|.@(csv|tsv|npy|npz|idx|dat|safetensors|games|pgn|parquet|h5|gz|zst|png|jp?(e)g))",
      name);
}

bool lies_in(const fs::path& path, const fs::path& folder) {
  const fs::path inner = fs::weakly_canonical(path).lexically_relative(fs::canonical(folder));
  return !inner.empty() && *inner.begin() != "..";
}

// Not logs and results, which may lie among the data.
std::set<fs::path> data_files_in(const fs::path& folder) {
  std::set<fs::path> files;
  std::set<fs::path> seen{fs::canonical(folder)};
  results::Provenance provenance(folder);
  std::error_code error;
  using enum fs::directory_options;
  for (fs::recursive_directory_iterator entry(
           folder, follow_directory_symlink | skip_permission_denied, error);
       entry != end(entry); entry.increment(error)) {
    const fs::path& path = entry->path();
    const bool is_hidden = path.filename().native().starts_with('.');
    if (entry->is_directory(error)) {
      if (is_hidden || fs::exists(path / results::record_name, error) ||
          !seen.insert(fs::canonical(path, error)).second) {
        entry.disable_recursion_pending();
      }
    } else if (!is_hidden && has_data_name(path) && entry->is_regular_file(error) &&
               (entry.depth() > 0 || !provenance.is_reels(path.filename()))) {
      files.insert(path);
    }
  }
  return files;
}

[[noreturn]] void fail_changed(const std::string& path, const char* when) {
  fail("{} has changed {}; use the earlier data, choose another folder, or overwrite the sweep",
       path, when);
}

}  // namespace

void expect_same_data(const Digests& earlier, const Digests& now) {
  for (const auto& [path, digest] : now) {
    const auto found = earlier.find(path);
    if (found != earlier.end() && found->second != digest) {
      fail_changed(path, "since the sweep's earlier trials read it");
    }
  }
}

DataWatch::Look DataWatch::look_at_file(const fs::path& file) {
  struct stat status{};
  if (::stat(file.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  const std::string stamp = fmt::format("{} {} {}.{}", status.st_ino, status.st_size,
                                        status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
  const std::scoped_lock lock(mutex_);
  if (const auto known = files_.find(file); known != files_.end() && known->second.stamp == stamp) {
    return known->second;
  }
  // Times are coarse, so a file that was just written could change again and keep its stamp.
  const bool is_settled = std::time(nullptr) - status.st_ctim.tv_sec > 2;
  if (::access(file.c_str(), R_OK) != 0) return {};
  Look look{digest_of_file(file), stamp};
  if (is_settled) files_[file] = look;
  return look;
}

DataWatch::Look DataWatch::look_at(const fs::path& path) {
  if (std::error_code error; !fs::is_directory(path, error)) return look_at_file(path);
  Look all;
  for (const fs::path& file : data_files_in(path)) {
    const Look look = look_at_file(file);
    all.digest += file.lexically_relative(path).native() + '\0' + look.digest;
    all.stamp += look.stamp;
  }
  return {digest_of_bytes(all.digest), digest_of_bytes(all.stamp)};
}

DataWatch::Looks DataWatch::before(const std::vector<std::string>& words,
                                   const fs::path& own_folder, const Digests& earlier) {
  const bool is_reels = trains_with_reel(words);
  Looks looks;
  Digests digests;
  for (const auto& [path, flag] : named_paths(words)) {
    const bool is_folder = fs::is_directory(path);
    const bool has_data_flag = matches("@(*data*|*labels|init|config|plugin|f|file)", flag);
    const bool is_data = has_data_flag || (!is_folder && has_data_name(path));
    if (!is_data || lies_in(path, own_folder)) continue;
    Look look = look_at(path);
    if (look.digest.empty()) continue;  // a pipe, or the run's to complain of
    look.is_input = is_reels ? has_data_flag : !is_folder && matches("?(*[-_])data", flag);
    digests[path] = look.digest;
    looks[path] = std::move(look);
  }
  expect_same_data(earlier, digests);
  for (const auto& [path, digest] : earlier) {
    if (std::ranges::count(words, path) > 0 && !looks.contains(path)) {
      fail("{} is gone since the sweep's earlier trials read it", path);
    }
  }
  return looks;
}

Digests DataWatch::after(const Looks& before, const Digests& earlier) {
  Digests read;
  for (const auto& [path, was] : before) {
    const Look is = look_at(path);
    const bool is_input = was.is_input || earlier.contains(path);
    if (is_input && is.digest != was.digest) fail_changed(path, "while a trial was reading it");
    if (is_input || (is.digest == was.digest && is.stamp == was.stamp)) read[path] = is.digest;
  }
  return read;
}

Digests DataWatch::now(const Digests& earlier) {
  Digests digests;
  for (const auto& entry : earlier) {
    const Look look = look_at(entry.first);
    if (!look.digest.empty()) digests[entry.first] = look.digest;
  }
  return digests;
}

}  // namespace reel::sweeps
