#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "common/flag.h"

namespace reel::apps {

/// The values for one flag, and where they came from: "--lr", or "run.toml:3: lr".
struct Setting {
  std::vector<std::string> values;
  std::string origin;
};
/// By flag name.
using Settings = std::map<std::string, Setting>;

/// Reads TOML whose values are strings, numbers, booleans and arrays of them. They may stand in a
/// table named after the command. A line in a flag's own table adds "name=value" to that flag; an
/// array's items are joined by commas, with a backslash before each of their own ,()[]\ characters.
Settings read_config(const std::filesystem::path& path, const std::string& command,
                     std::span<const Flag> flags);

/// How a saved configuration starts.
inline constexpr const char* config_heading = "# To run this again: ";

/// The flags' present values, as a file that read_config takes.
std::string config_text(std::span<const Flag> flags, const std::string& invocation);

/// " --plugin FILE" for each, as a shell takes it.
std::string plugin_flags(const std::vector<std::filesystem::path>& plugins);

}  // namespace reel::apps
