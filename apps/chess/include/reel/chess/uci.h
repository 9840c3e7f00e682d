#pragma once

#include <iosfwd>

#include "reel/chess/network.h"

namespace reel::chess {

/// Is a UCI engine until "quit" or the end of the input. A command that is malformed gets an
/// "info string", and after a bad position, "go" answers "bestmove 0000".
void serve_uci(const Network& network, std::istream& input, std::ostream& output);

}  // namespace reel::chess
