#pragma once

#include <string>
#include <vector>

#include "common/command_line.h"

namespace reel::apps {

/// "-o,--output", and then the flag's aliases.
std::string spellings_of(const Flag& flag, const Command& command);

/// The answer to --help, for a command that is called by `words`, such as "reel-chess train".
/// docs/reference/flags.md is made of it, so CLI11, whose layout changes, does not write it.
std::string help_of(const Command& command, const std::string& words,
                    const std::vector<Flag>& common);

}  // namespace reel::apps
