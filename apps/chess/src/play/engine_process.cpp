#include "play/engine_process.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <thread>

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "reel/core/fail.h"
#include "reel/io/text.h"

namespace reel::chess {
namespace {

constexpr std::size_t longest_line = 1 << 20;

// How the process ended, if it does so within a moment. It is left to be reaped.
std::optional<siginfo_t> end_of(pid_t pid) {
  for (int tries = 0; tries < 200; ++tries) {
    siginfo_t end{};
    if (waitid(P_PID, pid, &end, WEXITED | WNOHANG | WNOWAIT) != 0) break;
    if (end.si_pid == pid) return end;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return std::nullopt;
}

}  // namespace

Engine::Process::Process(const std::string& command) : command_(command) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    blame(std::strerror(errno));
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO})
    posix_spawn_file_actions_adddup2(&files, ends[1], stream);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  std::array<const char*, 4> arguments{"sh", "-c", command.c_str(), nullptr};
  const int error = posix_spawn(&pid_, "/bin/sh", &files, &attributes,
                                const_cast<char**>(arguments.data()), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  close(ends[1]);
  socket_ = ends[0];
  if (error == 0) return;
  close(socket_);
  blame(fmt::format("cannot be started: {}", std::strerror(error)));
}

Engine::Process::~Process() {
  send(socket_, "quit\n", 5, MSG_NOSIGNAL | MSG_DONTWAIT);
  close(socket_);
  end_of(pid_);
  kill(-pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Engine::Process::ask(const std::string& line, double seconds) {
  asked_ = line.substr(0, line.find(' '));
  allowed_ = seconds;
  since_asked_.restart();
  const std::string text = line + '\n';
  for (std::string_view rest = text; !rest.empty();) {
    wait_for(POLLOUT);
    const ssize_t sent = send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && errno != EAGAIN) fail_as_ended();
    rest.remove_prefix(std::max<ssize_t>(sent, 0));
  }
}

std::string Engine::Process::read_line() {
  while (received_.find('\n') == std::string::npos) {
    if (received_.size() > longest_line) blame("writes a line of over 1 MiB");
    wait_for(POLLIN);
    std::array<char, 4096> bytes;
    const ssize_t count = recv(socket_, bytes.data(), bytes.size(), 0);
    if (count <= 0) fail_as_ended();
    received_.append(bytes.data(), count);
  }
  std::string line = received_.substr(0, received_.find('\n'));
  received_.erase(0, line.size() + 1);
  return line;
}

void Engine::Process::wait_for(short events) const {
  for (pollfd watched{socket_, events, 0};;) {
    const double left = allowed_ - since_asked_.seconds();
    if (left <= 0)
      blame(fmt::format("hangs: it has not answered '{}' in {:g} s", asked_, allowed_));
    if (poll(&watched, 1, int(std::min(left, 60.0) * 1000) + 1) > 0) return;
  }
}

void Engine::Process::fail_as_ended() const {
  const std::optional<siginfo_t> end = end_of(pid_);
  if (!end) blame(fmt::format("closed its output instead of answering '{}'", asked_));
  const bool has_exited = end->si_code == CLD_EXITED;
  constexpr int not_found = 127;
  if (has_exited && end->si_status == not_found) blame("was not found; give its whole path");
  blame(fmt::format("died with {} {} instead of answering '{}'", has_exited ? "status" : "signal",
                    end->si_status, asked_));
}

void Engine::Process::blame(const std::string& what) const {
  fail("the engine {} {}", quote(command_), what);
}

}  // namespace reel::chess
