#pragma once

#include <atomic>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace reel::sweeps {

struct ProcessOptions {
  /// The program, which is looked for in PATH, and its arguments.
  std::vector<std::string> words;
  /// Changes to the caller's environment; a name without a value is removed.
  std::map<std::string, std::optional<std::string>> environment;
  /// Its output is appended to these. Its input is empty.
  std::filesystem::path out, err;
  /// A descriptor that stays open until all of its processes are gone, even if the caller dies.
  int keep_open = -1;
};

struct ProcessExit {
  /// Empty for exit status 0; else "exit status 3", "killed by signal 9 (Killed)"...
  std::string failure;
  double seconds = 0;
};

/// Runs a program in a process group of its own, and returns when it and all its descendants are
/// gone: those that outlast it are ended, even if they have left its group or session. The same
/// happens to all of them if the caller dies, by SIGKILL too, or when `cancel` becomes true; then
/// the result is nothing.
std::optional<ProcessExit> run_process(const ProcessOptions& options,
                                       const std::atomic<bool>& cancel);

/// Whether run_process would find an executable file of this name.
bool can_run(const std::string& program);

}  // namespace reel::sweeps
