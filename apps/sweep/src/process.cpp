// Between the caller and the program stands a guard, a fork of the caller in a session of its own.
// The kernel signals it when the caller dies, and as a "subreaper" it inherits every descendant
// whose parent has gone, so it can end them all. The caller has threads, so the guard makes only
// system calls, and never allocates.
#include "process.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <span>
#include <sstream>
#include <system_error>
#include <utility>

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "reel/core/fail.h"
#include "reel/core/stopwatch.h"

namespace reel::sweeps {
namespace {

// From SIGTERM to SIGKILL: for a program that is asked to stop, and may save its state; and for
// what nobody waits for any more.
constexpr double stop_grace_seconds = 2;
constexpr double orphan_grace_seconds = 0.25;
// A process that SIGKILL does not end in this time hangs in a driver, or is another user's.
constexpr double kill_seconds = 10;

constexpr int caller_died = SIGHUP;
// The guard's descriptors: the program's three, and these two.
constexpr int report_descriptor = 3;
constexpr int descriptor_count = 5;

struct Report {
  int start_error = 0;
  int status = 0;  // as from waitpid
  double seconds = 0;
};

struct Launch {
  std::vector<char*> arguments, environment;
  std::array<int, descriptor_count> descriptors;
  pid_t caller;
};

class Descriptor {
 public:
  Descriptor(int number, std::string_view what) : number_(number) {
    if (number < 0) fail("cannot open {}: {}", what, std::generic_category().message(errno));
  }
  Descriptor(const std::filesystem::path& file, int flags)
      : Descriptor(::open(file.c_str(), flags | O_CLOEXEC, 0666), file.native()) {}
  ~Descriptor() { close(); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int get() const { return number_; }
  void close() {
    if (number_ >= 0) ::close(std::exchange(number_, -1));
  }

 private:
  int number_;
};

void send(const Report& report) {
  [[maybe_unused]] const auto written = ::write(report_descriptor, &report, sizeof report);
}

// 0 if it is no number.
pid_t leading_number(std::string_view text) {
  pid_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

// From /proc/PID/stat, which starts "PID (NAME) S PARENT", where NAME may hold anything.
pid_t parent_of(int proc, const char* pid) {
  std::array<char, 128> text{};
  const int folder = ::openat(proc, pid, O_RDONLY | O_DIRECTORY);
  const int file = ::openat(folder, "stat", O_RDONLY);
  const ssize_t size = ::read(file, text.data(), text.size());
  ::close(file);
  ::close(folder);
  const std::string_view stat(text.data(), std::max<ssize_t>(size, 0));
  const std::size_t end = stat.rfind(')');
  return end == std::string_view::npos || end + 4 > stat.size()
             ? 0
             : leading_number(stat.substr(end + 4));
}

// Signals the program's group, and the guard's children outside it. Not all kernels list a
// process's children, so it looks at every process.
void signal_all(pid_t group, int signal) {
  ::kill(-group, signal);
  const int proc = ::open("/proc", O_RDONLY | O_DIRECTORY);
  alignas(dirent64) std::array<char, 8192> entries;
  for (ssize_t size = 0; (size = ::getdents64(proc, entries.data(), entries.size())) > 0;) {
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&entries[at]);
      at += entry->d_reclen;
      const pid_t pid = leading_number(entry->d_name);
      if (pid <= 0 || parent_of(proc, entry->d_name) != ::getpid()) continue;
      if (::getpgid(pid) != group) ::kill(pid, signal);
    }
  }
  ::close(proc);
}

// False once there are no children, and so no descendants.
bool reap() {
  pid_t pid = 0;
  while ((pid = ::waitpid(-1, nullptr, WNOHANG)) > 0) continue;
  return pid == 0;
}

void end_descendants(pid_t group, double grace_seconds) {
  if (!reap()) return;
  signal_all(group, SIGTERM);
  for (const Stopwatch waiting; reap() && waiting.seconds() < kill_seconds; ::poll(nullptr, 0, 5)) {
    if (waiting.seconds() >= grace_seconds) signal_all(group, SIGKILL);
  }
}

// Numbers the launch's descriptors from 0, and closes all others: they are the caller's.
void arrange_descriptors(std::array<int, descriptor_count> wanted) {
  for (int& each : wanted) {
    if (each < 0) continue;
    each = ::fcntl(each, F_DUPFD, descriptor_count);
    if (each < 0) ::_exit(EMFILE);  // the only cause, though a tiny limit gives EINVAL
  }
  for (int i = 0; i < descriptor_count; ++i) {
    if (::dup3(wanted[i], i, i < report_descriptor ? 0 : O_CLOEXEC) < 0) ::close(i);
  }
#ifdef SYS_close_range
  if (::syscall(SYS_close_range, descriptor_count, ~0U, 0) == 0) return;
#endif
  for (int number = descriptor_count; number < 4096; ++number) ::close(number);
}

[[noreturn]] void become_program(const Launch& launch) {
  ::setpgid(0, 0);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);  // in case the guard itself is killed
  for (int signal = 1; signal < NSIG; ++signal) std::signal(signal, SIG_DFL);
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  ::execvpe(launch.arguments.front(), launch.arguments.data(), launch.environment.data());
  send({.start_error = errno});
  ::_exit(127);
}

// It starts with all signals blocked, and keeps them so.
[[noreturn]] void become_guard(const Launch& launch) {
  // A signal to the caller's group must spare it, and so must one to all of the caller's name.
  ::setsid();
  ::prctl(PR_SET_NAME, "reel-guard");
  const std::span first_argument(program_invocation_name, std::strlen(program_invocation_name));
  std::ranges::fill(first_argument, '\0');
  std::string_view("reel-guard").copy(first_argument.data(), first_argument.size());
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  ::prctl(PR_SET_PDEATHSIG, caller_died);
  if (::getppid() != launch.caller) ::_exit(0);
  std::signal(SIGCHLD, SIG_DFL);
  arrange_descriptors(launch.descriptors);

  const Stopwatch running;
  const pid_t program = ::fork();
  if (program == 0) become_program(launch);
  if (program < 0) ::_exit(errno);
  ::setpgid(program, program);  // whichever of the two is first

  sigset_t awaited;
  ::sigemptyset(&awaited);
  for (const int signal : {SIGCHLD, SIGTERM, caller_died}) ::sigaddset(&awaited, signal);
  Report report{.status = SIGTERM};
  int signal = 0;
  for (pid_t ended = 0; ended != program && signal != SIGTERM && signal != caller_died;) {
    int status = 0;
    ended = ::waitpid(-1, &status, WNOHANG);
    if (ended == program) report.status = status;
    if (ended <= 0) signal = ::sigwaitinfo(&awaited, nullptr);
  }
  report.seconds = running.seconds();
  send(report);
  end_descendants(program, signal == SIGTERM ? stop_grace_seconds : orphan_grace_seconds);
  ::_exit(0);
}

pid_t start_guard(const Launch& launch) {
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t guard = ::fork();
  if (guard == 0) become_guard(launch);
  const int error = errno;
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (guard < 0) fail("cannot start a process: {}", std::generic_category().message(error));
  return guard;
}

std::vector<std::string> environment_of(const ProcessOptions& options) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name(*entry, std::strcspn(*entry, "="));
    if (!options.environment.contains(name)) entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : options.environment) {
    if (value) entries.push_back(name + '=' + *value);
  }
  return entries;
}

// As exec takes them.
std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

std::string failure_of(const Report& report, const std::string& program) {
  if (report.start_error != 0) {
    return fmt::format("cannot run {}: {}", program,
                       std::generic_category().message(report.start_error));
  }
  if (WIFSIGNALED(report.status)) {
    const int signal = WTERMSIG(report.status);
    return fmt::format("killed by signal {} ({})", signal, ::strsignal(signal));
  }
  return report.status == 0 ? "" : fmt::format("exit status {}", WEXITSTATUS(report.status));
}

}  // namespace

std::optional<ProcessExit> run_process(const ProcessOptions& options,
                                       const std::atomic<bool>& cancel) {
  const Descriptor in("/dev/null", O_RDONLY);
  const Descriptor out(options.out, O_WRONLY | O_CREAT | O_APPEND);
  const Descriptor err(options.err, O_WRONLY | O_CREAT | O_APPEND);
  std::array<int, 2> ends{-1, -1};
  const Descriptor reader(::pipe2(ends.data(), O_CLOEXEC) == 0 ? ends[0] : -1, "a pipe");
  Descriptor writer(ends[1], "a pipe");

  std::vector<std::string> words = options.words;
  std::vector<std::string> environment = environment_of(options);
  const pid_t guard =
      start_guard({.arguments = pointers_to(words),
                   .environment = pointers_to(environment),
                   .descriptors = {in.get(), out.get(), err.get(), writer.get(), options.keep_open},
                   .caller = ::getpid()});
  writer.close();

  pollfd readable{.fd = reader.get(), .events = POLLIN};
  bool ended = false;
  while (!ended && !cancel) ended = ::poll(&readable, 1, 20) > 0;
  if (!ended) ::kill(guard, SIGTERM);
  int status = 0;
  while (::waitpid(guard, &status, 0) < 0 && errno == EINTR) continue;
  if (WIFEXITED(status) && status != 0) {
    fail("cannot start a process: {}", std::generic_category().message(WEXITSTATUS(status)));
  }
  if (!ended) return std::nullopt;

  Report report;
  if (::read(reader.get(), &report, sizeof report) != sizeof report) report.status = SIGKILL;
  return ProcessExit{failure_of(report, options.words.front()), report.seconds};
}

bool can_run(const std::string& program) {
  const auto is_program = [](const std::filesystem::path& file) {
    return ::access(file.c_str(), X_OK) == 0 && !std::filesystem::is_directory(file);
  };
  if (program.find('/') != std::string::npos) return is_program(program);
  const char* path = std::getenv("PATH");
  std::istringstream folders(path == nullptr ? "/bin:/usr/bin" : path + std::string(":"));
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (is_program(std::filesystem::path(folder) / program)) return true;
  }
  return false;
}

}  // namespace reel::sweeps
