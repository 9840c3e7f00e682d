#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "common/flag.h"
#include "common/run.h"

namespace reel::apps {

/// What a program does when mpiexec or srun starts it several times.
enum class Launched : std::uint8_t {
  refused,
  as_ranks,   ///< see Run::ranks
  as_copies,  ///< each works as if it were alone
};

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
  /// The default of --device.
  std::string device = "auto";
  /// Only the program's counts, not a subcommand's.
  Launched launched = Launched::refused;
};

/// All of main(): reads the flags and the configuration file, runs the command and prints its
/// summary. A failure is one line on standard error, and status 2 for bad flags or else 1. With
/// several ranks, one rank's failure ends them all.
int run_program(const Command& program, int argc, char** argv);

}  // namespace reel::apps
