#include "journal.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "reel/core/fail.h"
#include "reel/core/units.h"
#include "reel/io/atomic_file.h"
#include "reel/io/format_version.h"
#include "reel/io/input_file.h"

#include "entries.h"

namespace reel::sweeps {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t most_entry_bytes = 64 << 20;

void check_size(std::string_view what, std::int64_t bytes) {
  if (bytes <= most_entry_bytes) return;
  fail("{} has {}, and the limit is {}", what, format_bytes(bytes), format_bytes(most_entry_bytes));
}

std::string read_entry(const fs::path& path) {
  InputFile file(path);
  check_size(file.name(), file.size());
  std::string text(file.size(), ' ');
  file.read(std::as_writable_bytes(std::span(text)));
  return text;
}

// Gives a whole file a name that nothing has yet. False if something has.
bool publish(const fs::path& file, const fs::path& name) {
  if (::renameat2(AT_FDCWD, file.c_str(), AT_FDCWD, name.c_str(), RENAME_NOREPLACE) == 0)
    return true;
  std::error_code error(errno, std::generic_category());
  if (error != std::errc::file_exists) {  // NFS has no such rename
    fs::create_hard_link(file, name, error);
    // If the server's reply is lost, the second attempt fails although the first made the link.
    if (fs::hard_link_count(file) == 2) error.clear();
  }
  fs::remove(file);
  if (error && error != std::errc::file_exists) {
    fail("cannot write {}: {}", name.string(), error.message());
  }
  return !error;
}

}  // namespace

Journal::Journal(fs::path folder, std::string worker)
    : folder_(std::move(folder)), worker_(std::move(worker)) {
  const auto is_entry = [](const fs::path& file) { return file.extension() == ".json"; };
  const auto listed = std::ranges::count_if(fs::directory_iterator(folder_), is_entry);
  refresh();
  if (size_ < listed) {
    fail("{} is missing; restore it, or remove the later entries, whose runs are then done again",
         path_of(size_ + 1).string());
  }
}

fs::path Journal::path_of(std::int64_t number) const {
  return folder_ / fmt::format("{:06}.json", number);
}

bool Journal::refresh() {
  const std::int64_t before = size_;
  for (; fs::exists(path_of(size_ + 1)); ++size_) {
    const fs::path path = path_of(size_ + 1);
    const std::string entry = read_entry(path);
    try {
      apply_entry(state_, entry, "is damaged");
    } catch (const NewerVersion& error) {
      fail("{}: {}", path.string(), error.what());
    } catch (const Error& error) {
      fail("{} {}; restore it, or remove it and the later entries", path.string(), error.what());
    }
  }
  return size_ > before;
}

bool Journal::add(const std::string& entry) {
  check_size("sweep: an entry for the journal", std::ssize(entry) + 1);
  const fs::path draft = folder_ / fmt::format(".{}.draft", worker_);
  write_file(draft, entry + '\n');
  const bool added = publish(draft, path_of(size_ + 1));
  if (added) {
    apply_entry(state_, entry, "sweep");
    ++size_;
  }
  refresh();
  return added;
}

bool Journal::define(const Definition& definition) {
  const std::string entry = define_entry(definition);
  State rehearsal = state_;
  apply_entry(rehearsal, entry, "sweep");  // what readers would refuse must not be added
  return add(entry);
}

bool Journal::start(const Task& task, const std::vector<SettingValue>& values) {
  const bool is_new = task.run_num > std::ssize(state_.trials);
  return add(start_entry(task, worker_, is_new ? &values : nullptr));
}

bool Journal::finish(const Task& task, const Outcome& outcome) {
  return add(finish_entry(task, outcome));
}

bool Journal::retry() { return add(retry_entry()); }

}  // namespace reel::sweeps
