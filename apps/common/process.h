// How a program meets signals and its standard streams.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace reel::apps {

/// Makes a closed pipe, a closed stream and a limit on file sizes errors of the write that meets
/// them. Call it before any file is opened.
void make_write_faults_errors();

/// To standard output, at once. A failure is an error.
void print(std::string_view text);

/// While it lives, Ctrl-C and SIGTERM end the program at once, with a line on standard error and
/// status 1. That damages nothing, since files are replaced atomically. Work that has something to
/// save takes the signals over, with a StopOnSignal. Under mpiexec it does nothing: the launcher
/// ends the job with those signals, and says why.
///
/// They nest, on the main thread, and the innermost speaks.
class ExitOnSignal {
 public:
  /// `lock_file` is removed on the way out.
  explicit ExitOnSignal(const std::string& message, std::filesystem::path lock_file = {});
  ~ExitOnSignal();
  ExitOnSignal(const ExitOnSignal&) = delete;
  ExitOnSignal& operator=(const ExitOnSignal&) = delete;

  /// Does what the signal would.
  [[noreturn]] static void exit(int signal = 0);

 private:
  std::string line_;
  std::filesystem::path lock_file_;
  const ExitOnSignal* outer_;
};

}  // namespace reel::apps
