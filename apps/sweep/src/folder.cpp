#include "folder.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <chrono>
#include <fstream>
#include <system_error>

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "reel/core/fail.h"
#include "reel/io/folders.h"

#include "entries.h"
#include "report.h"
#include "words.h"

namespace reel::sweeps {
namespace {

namespace fs = std::filesystem;

constexpr double beat_seconds = 5;
constexpr std::time_t lease_seconds = 60;

std::string last_error() { return std::generic_category().message(errno); }

std::string first_line(const fs::path& file) {
  std::string line;
  std::getline(std::ifstream(file), line);
  return line;
}

std::string new_worker_name() {
  std::array<char, 65> host{};
  ::gethostname(host.data(), host.size() - 1);
  std::string name = host.data();
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '-');
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  return fmt::format("{}-{}-{:x}", name, ::gettid(), now);
}

constexpr const char* first_entry = "journal/000001.json";

bool holds_sweep(const fs::path& folder) { return fs::exists(folder / first_entry); }

// The name of one that is at work there, or nothing.
std::string live_worker(const fs::path& folder) {
  if (!holds_sweep(folder)) return {};
  make_folder(folder / "workers");
  const Presence onlooker(folder / "workers");
  for (const fs::path& file : fs::directory_iterator(folder / "workers")) {
    std::string worker = file.filename();
    if (worker != onlooker.name() && onlooker.is_alive(worker)) return worker;
  }
  return {};
}

void expect_no_worker(const fs::path& folder) {
  if (const std::string worker = live_worker(folder); !worker.empty()) {
    fail("cannot overwrite {}: the worker {} is at work there", folder.string(), worker);
  }
}

bool continues(const fs::path& folder, const Definition& definition) {
  if (!holds_sweep(folder)) return false;
  const Definition stored = Journal(folder / "journal", "").state().definition;
  return conflicts(stored, under_rules_of(stored, definition)).empty();
}

fs::path with_inner_folders(const fs::path& folder) {
  make_folder(folder / "workers");
  make_folder(folder / "journal");
  return folder;
}

// `wanted` as an extension of `stored`, whose trials hold their values in its order.
Definition extended(const Definition& stored, const Definition& wanted, const fs::path& folder) {
  if (const auto found = conflicts(stored, wanted); !found.empty()) {
    fail("{} holds a different sweep: {}; choose another folder, or overwrite it", folder.string(),
         fmt::join(found, "; "));
  }
  Definition result = stored;
  for (AnySetting& variable : result.variables) variable = *wanted.find(variable.name);
  result.objective = wanted.objective;
  result.maximize = wanted.maximize;
  result.repeats = wanted.repeats;
  result.validates = wanted.validates;
  return result;
}

}  // namespace

Presence::Presence(fs::path folder)
    : folder_(std::move(folder)),
      name_(new_worker_name()),
      boot_id_(first_line("/proc/sys/kernel/random/boot_id")),
      descriptor_(::open((folder_ / name_).c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail("cannot write in {}: {}", folder_.string(), last_error());
  // The file names this machine only if its lock can be relied on.
  if (::flock(descriptor_, LOCK_EX) != 0 ||
      ::write(descriptor_, boot_id_.data(), boot_id_.size()) < 0) {
    boot_id_.clear();
  }
}

Presence::~Presence() {
  ::close(descriptor_);
  ::unlink((folder_ / name_).c_str());
}

void Presence::beat() {
  if (since_beat_.seconds() < beat_seconds) return;
  since_beat_.restart();
  if (::utimensat(AT_FDCWD, (folder_ / name_).c_str(), nullptr, 0) != 0) {
    fail("cannot touch {}: {}", (folder_ / name_).string(), last_error());
  }
}

bool Presence::is_alive(const std::string& worker) const {
  if (worker == name_) return true;
  const fs::path file = folder_ / worker;
  const bool is_here = !boot_id_.empty() && first_line(file) == boot_id_;
  // Opening makes NFS ask its server for the file's time.
  const int other = ::open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (other < 0) return errno != ENOENT && errno != ESTALE;
  bool alive = true;
  struct stat theirs{};
  struct stat mine{};
  if (is_here) {
    alive = ::flock(other, LOCK_SH | LOCK_NB) != 0;
    if (!alive) ::unlink(file.c_str());
  } else if (::fstat(other, &theirs) == 0 && ::fstat(descriptor_, &mine) == 0) {
    alive = mine.st_mtime - theirs.st_mtime < lease_seconds;  // both by the file server's clock
  }
  ::close(other);
  return alive;
}

ResultOptions result_options(const Definition& definition, const SweepOptions& options) {
  define_entry(definition);  // what cannot be stored must fail before anything is changed
  const fs::path folder = options.folder.empty() ? make_run_folder("sweep") : options.folder;
  const fs::path pending = folder / pending_name;
  ResultOptions how{.folder = folder,
                    .results = {"results.csv", "runs.csv"},
                    .inputs = inputs_of(definition),
                    .checkpoint = first_entry,
                    .overwrite = options.overwrite,
                    .shared = true};
  how.results.insert(how.results.end(), report_files.begin(), report_files.end());
  if (options.overwrite) {
    expect_no_worker(folder);
    expect_no_worker(pending);
  } else {
    how.resume_in = continues(pending, definition) ? pending : folder;
  }
  if (how.resume_in != folder || !holds_sweep(folder)) {
    how.results.insert(how.results.end(), {config_name, "journal/[!.]*", "trials/*", "rerun/*"});
  }
  return how;
}

bool replace_earlier_sweep(ResultFolder& results) {
  const fs::path pending = results.path();
  std::optional<FileLock> lock;
  try {
    lock.emplace(pending.parent_path() / config_name);
  } catch (const Error&) {
    return false;  // another worker has ended at the same time, and does it
  }
  if (!holds_sweep(pending) || !live_worker(pending).empty()) return false;
  expect_no_worker(pending.parent_path());
  results.commit();
  return true;
}

Folder::Folder(const fs::path& folder, const Definition& definition, const SweepOptions& options)
    : path(with_inner_folders(folder)),
      presence(path / "workers"),
      journal(path / "journal", presence.name()) {
  for (bool agreed = false; !agreed;) {
    const Definition& stored = journal.state().definition;
    const bool is_new = journal.size() == 0;
    const Definition next =
        is_new ? definition : extended(stored, under_rules_of(stored, definition), path);
    expect_same_data(journal.state().inputs, data.now(journal.state().inputs));
    agreed = (!is_new && define_entry(next) == define_entry(stored)) || journal.define(next);
  }
  while (options.retry_failed && !journal.retry()) continue;
}

fs::path run_folder(const fs::path& sweep, std::int64_t run_num, std::uint64_t seed) {
  return sweep / "trials" / std::to_string(run_num) / fmt::format("seed-{}", seed);
}

}  // namespace reel::sweeps
