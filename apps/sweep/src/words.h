// What the words of a command tell: the program that they run, and the files that they name. They
// may be a launcher's, or hold a line for a shell.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "definition.h"

namespace reel::sweeps {

/// Whether they run reel-train, reel-bag or reel-chess.
bool trains_with_reel(const std::vector<std::string>& words);

struct NamedPath {
  std::string path;
  /// The word before it, without hyphens in front: a flag, or a configuration's key.
  std::string flag;
};

/// All that exists and is named by the words, or in the file of a --config among them.
std::vector<NamedPath> named_paths(const std::vector<std::string>& words);

/// The files that any trial may name, which the sweep must not replace.
std::vector<std::filesystem::path> inputs_of(const Definition& definition);

}  // namespace reel::sweeps
