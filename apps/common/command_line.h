#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "common/flag.h"
#include "common/run.h"

namespace reel::apps {

/// A program, or one of its subcommands. Each also takes the common flags.
struct Command {
  std::string name;
  std::string help;
  /// Whole command lines.
  std::vector<std::string> examples;
  std::vector<Flag> flags;
  /// Called when the flags' variables have their values. Empty if there are subcommands.
  std::function<void(Run&)> run;
  std::vector<Command> subcommands;
  /// More spellings of a flag, a common one too, by its name: {"threads", {"-c", "--cores"}}.
  std::map<std::string, std::vector<std::string>> aliases;
};

/// All of main(): reads the flags and the configuration file, runs the command and prints its
/// summary. A failure is one line on standard error, and status 2 for bad flags or else 1.
int run_program(const Command& program, int argc, char** argv);

}  // namespace reel::apps
