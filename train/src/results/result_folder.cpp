#include "reel/train/result_folder.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <sys/stat.h>
#include <unistd.h>

#include "reel/core/fail.h"
#include "reel/data/arrays.h"
#include "reel/io/atomic_file.h"
#include "reel/io/folders.h"
#include "reel/train/file_kinds.h"
#include "reel/train/file_record.h"

namespace reel {
namespace {

namespace fs = std::filesystem;
using namespace results;

// The inputs by identity, which links and other spellings share.
class Inputs {
 public:
  explicit Inputs(const Paths& paths) {
    for (const fs::path& path : paths) {
      std::error_code error;
      if (fs::is_directory(path, error)) {
        folders_.push_back(path);
      } else if (const auto id = identity(path)) {
        files_.insert(*id);
      }
    }
  }

  void expect_none(const fs::path& file) {
    // Of all that reel writes, only a plot would be read as part of a folder.
    if (file.extension() == ".png") {
      for (const fs::path& folder : std::exchange(folders_, {})) add_images(folder);
    }
    if (const auto id = identity(file); id && files_.contains(*id)) {
      fail("{} is an input, and would be replaced; choose another place for the output",
           file.string());
    }
  }

 private:
  using Identity = std::pair<dev_t, ino_t>;

  static std::optional<Identity> identity(const fs::path& file) {
    struct stat status{};
    if (::stat(file.c_str(), &status) != 0) return std::nullopt;
    return Identity(status.st_dev, status.st_ino);
  }

  void add_images(const fs::path& folder) {
    if (holds_arrays(folder)) return;
    std::error_code error;
    using enum fs::directory_options;
    for (fs::recursive_directory_iterator entry(
             folder, follow_directory_symlink | skip_permission_denied, error);
         entry != end(entry); entry.increment(error)) {
      // A link may lead to a folder that has been seen.
      const auto id = identity(*entry);
      if (!id || !files_.insert(*id).second) entry.disable_recursion_pending();
    }
  }

  std::set<Identity> files_;
  Paths folders_;
};

// Nothing is lost with an empty file, such as mktemp's or that of a run which was killed early.
bool holds_nothing(const fs::path& file) {
  std::error_code error;
  const fs::file_status status = fs::symlink_status(file, error);
  return !fs::exists(status) || (fs::is_regular_file(status) && fs::is_empty(file, error));
}

[[noreturn]] void refuse_foreign(const fs::path& file) {
  fail("{} exists already, and is not as reel wrote it; move it away, or choose another place",
       file.string());
}

[[noreturn]] void refuse_earlier(const fs::path& file) {
  fail("{} exists already; choose another place, or pass --overwrite", file.string());
}

void expect_reels(const fs::path& folder, const Names& names) {
  Provenance provenance(folder);
  for (const std::string& name : names) {
    if (!holds_nothing(folder / name) && !provenance.is_reels(name)) refuse_foreign(folder / name);
  }
}

// With the folders that this leaves empty.
void remove_files(const fs::path& folder, const Names& names) {
  for (const std::string& name : names) {
    fs::remove(folder / name);
    fs::path inner = fs::path(name).parent_path();
    while (!inner.empty() && ::rmdir((folder / inner).c_str()) == 0) inner = inner.parent_path();
  }
}

void remove_empty_folders(const fs::path& folder) {
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (fs::is_directory(entry.symlink_status())) remove_empty_folders(entry);
  }
  ::rmdir(folder.c_str());
}

void move_file(const fs::path& from, const fs::path& to) {
  make_folder(to.parent_path());
  std::error_code error;
  fs::rename(from, to, error);
  if (error == std::errc::cross_device_link) {  // `to` lies behind a link
    fs::copy_file(from, to, fs::copy_options::overwrite_existing);
    fs::remove(from);
  } else if (error && fs::exists(from)) {
    fail("cannot write {}: {}", to.string(), error.message());
  }
}

// Does what the record plans. Any part of that may have been done before.
void complete_moves(const fs::path& folder, FileRecord record) {
  const fs::path pending = folder / pending_name;
  remove_files(folder, std::exchange(record.removals, {}));
  for (const std::string& name : std::exchange(record.moves, {})) {
    move_file(pending / name, folder / name);
  }
  record.save(folder);
  if (files_in(pending, {"*"}) == Names{record_name}) fs::remove(pending / record_name);
  remove_empty_folders(pending);
}

}  // namespace

bool ResultOptions::includes(const fs::path& file) const {
  const auto whole = [](const fs::path& path) { return fs::weakly_canonical(fs::absolute(path)); };
  const std::string name = whole(file).lexically_relative(whole(folder));
  return name == record_name ||
         std::ranges::any_of(results, [&](const auto& pattern) { return matches(pattern, name); });
}

ResultFolder::ResultFolder(ResultOptions options)
    : options_(std::move(options)), path_(options_.folder) {
  const fs::path& folder = options_.folder;
  make_folder(folder);
  if (!options_.shared) lock_.emplace(folder / config_name);
  if (const auto record = FileRecord::of(folder); record && !record->moves.empty()) {
    complete_moves(folder, *record);
  }

  Names earlier = replaceable(folder);
  const auto held = std::ranges::find_if(
      earlier, [&](const std::string& name) { return !holds_nothing(folder / name); });
  if (!options_.resume_in.empty()) {
    path_ = options_.resume_in;
  } else if (held != earlier.end() && options_.overwrite) {
    path_ = folder / pending_name;
  }
  const Paths resumable = checkpoints();
  const bool resumes = !options_.resume_in.empty() && !resumable.empty();
  // What others may be writing is never taken for the remains of a run without a checkpoint.
  const bool starts_over = !options_.resume_in.empty() && !options_.shared;
  if (held != earlier.end() && !is_pending() && !resumes && !starts_over) {
    if (resumable.empty()) refuse_earlier(folder / *held);
    fail("{} exists already; pass --resume to continue that run, or --overwrite to replace it",
         resumable.front().string());
  }

  if (is_pending()) earlier = replaceable(path_);
  if (!resumes) remove_files(path_, earlier);
  make_folder(path_);
  open_record(earlier);
  if (options_.shared) return;
  for (const std::string& name : options_.results) remove_abandoned_writes(path_ / name);
}

ResultFolder::~ResultFolder() {
  try {
    if (restore_record_) restore_record_();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the open record is valid too
  }
}

// The results that a place holds.
Names ResultFolder::replaceable(const fs::path& place) const {
  const Names names = files_in(place, options_.results);
  Inputs inputs(options_.inputs);
  for (const std::string& name : names) inputs.expect_none(place / name);
  expect_reels(place, names);
  return names;
}

void ResultFolder::open_record(const Names& earlier) {
  const std::optional<FileRecord> before = FileRecord::of(path_);
  FileRecord record = before.value_or(FileRecord());
  for (const std::string& name : earlier) record.digests.erase(name);
  record.open.insert(options_.results.begin(), options_.results.end());
  record.save(path_);
  if (options_.shared) return;

  // A resume that its checkpoint refuses leaves the record as it was, too.
  const auto times = [this] {
    std::map<std::string, fs::file_time_type> found;
    for (const std::string& name : files_in(path_, options_.results)) {
      found[name] = fs::last_write_time(path_ / name);
    }
    return found;
  };
  restore_record_ = [this, before, times, at_start = times()] {
    if (times() != at_start) return;
    if (before && before->is_stored) return before->save(path_);
    fs::remove(path_ / record_name);
  };
}

Paths ResultFolder::checkpoints() const {
  Paths files;
  if (options_.checkpoint.empty()) return files;
  for (const std::string& name : files_in(path_, {options_.checkpoint})) {
    files.push_back(path_ / name);
  }
  return files;
}

fs::path ResultFolder::lock_file() const { return lock_ ? lock_->path() : fs::path(); }

void ResultFolder::commit() {
  const fs::path& folder = options_.folder;
  const Names written = files_in(path_, options_.results);
  FileRecord record = FileRecord::of(folder).value_or(FileRecord());
  if (is_pending()) {
    const Names earlier = replaceable(folder);  // once more, since a run takes long
    for (const std::string& name : earlier) record.digests.erase(name);
    std::ranges::set_difference(earlier, written, std::back_inserter(record.removals));
    record.moves = written;
  }
  if (options_.shared) {
    record.open.insert(options_.results.begin(), options_.results.end());
  } else {
    for (const std::string& pattern : options_.results) record.open.erase(pattern);
    record.add(path_, written);
  }
  restore_record_ = nullptr;
  record.save(folder);
  if (is_pending()) complete_moves(folder, record);
  path_ = folder;
}

bool reel_wrote(const fs::path& folder, const std::string& name) {
  return Provenance(folder).is_reels(name);
}

void expect_replaceable(const fs::path& file, const std::string& kind, const Paths& inputs,
                        bool overwrite) {
  Inputs(inputs).expect_none(file);
  std::error_code error;
  if (!fs::is_regular_file(file, error) || fs::is_empty(file)) return;
  if (!looks_like(file, kind)) refuse_foreign(file);
  if (!overwrite) refuse_earlier(file);
}

void record_all(const fs::path& folder) {
  if (!fs::is_directory(folder)) return;
  Names names = files_in(folder, {"*"});
  std::erase(names, record_name);
  FileRecord record;
  record.add(folder, names);
  record.save(folder);
}

void remove_results(const fs::path& folder, const fs::path& inner) {
  Names names = files_in(folder / inner, {"*"});
  for (std::string& name : names) name = inner / name;
  expect_reels(folder, names);
  fs::remove_all(folder / inner);
}

}  // namespace reel
