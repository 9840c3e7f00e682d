#pragma once

#include <string>

#include <sys/types.h>

#include "reel/chess/engine.h"
#include "reel/core/stopwatch.h"

namespace reel::chess {

/// A command with a socket for its input and output, which unlike a pipe raises no SIGPIPE.
class Engine::Process {
 public:
  explicit Process(const std::string& command);
  /// Ends whatever the command has started.
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  /// Sends a line, whose answer must be whole within so many seconds.
  void ask(const std::string& line, double seconds);
  std::string read_line();
  [[noreturn]] void blame(const std::string& what) const;

 private:
  void wait_for(short events) const;
  [[noreturn]] void fail_as_ended() const;

  std::string command_, asked_, received_;
  Stopwatch since_asked_;
  double allowed_ = 0;
  int socket_ = -1;
  pid_t pid_ = 0;
};

}  // namespace reel::chess
