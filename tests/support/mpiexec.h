#pragma once

#include <string>

namespace reel::testing {

/// What stands before a program in a shell command, to start it as so many ranks. Empty in a build
/// without MPI.
inline std::string mpiexec(int ranks) {
  if constexpr (sizeof REEL_MPIEXEC == 1) return {};
  return REEL_MPIEXEC " " + std::to_string(ranks);
}

}  // namespace reel::testing
