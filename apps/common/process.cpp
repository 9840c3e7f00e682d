#include "common/process.h"

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <system_error>

#include <fcntl.h>
#include <unistd.h>

#include "reel/core/fail.h"
#include "reel/distributed/mpi.h"

namespace reel::apps {
namespace {

constinit std::atomic<const ExitOnSignal*> innermost = nullptr;

// A signal that the program's starter has ignored stays so, as for a shell's background job.
void handle_with(void (*handler)(int)) {
  if (mpi::launched_processes() > 1) return;
  for (const int signal : {SIGINT, SIGTERM}) {
    if (std::signal(signal, handler) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

}  // namespace

void make_write_faults_errors() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // A closed stream's number would go to the next file that is opened, and so would its text.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDONLY);
  }
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) {
    return;
  }
  fail("cannot write to standard output: {}", std::generic_category().message(errno));
}

// On a terminal, the cursor may stand behind a progress bar.
ExitOnSignal::ExitOnSignal(const std::string& message, std::filesystem::path lock_file)
    : line_((::isatty(STDERR_FILENO) ? "\n" : "") + message + '\n'),
      lock_file_(std::move(lock_file)),
      outer_(innermost) {
  innermost = this;
  if (outer_ == nullptr) handle_with(exit);
}

ExitOnSignal::~ExitOnSignal() {
  if (outer_ == nullptr) handle_with(SIG_DFL);
  innermost = outer_;
}

void ExitOnSignal::exit(int /*signal*/) {
  // `timeout` signals a process and then its group, and two threads may get one each.
  sigset_t all;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
  static constinit std::atomic_flag is_leaving;
  while (is_leaving.test_and_set()) ::pause();
  if (const ExitOnSignal* self = innermost) {
    ::unlink(self->lock_file_.c_str());
    [[maybe_unused]] const auto written =
        ::write(STDERR_FILENO, self->line_.data(), self->line_.size());
  }
  ::_exit(1);
}

}  // namespace reel::apps
