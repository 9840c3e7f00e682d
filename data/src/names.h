#pragma once

#include <string>
#include <vector>

namespace reel {

/// Of ASCII letters only.
std::string lower_case(std::string text);

/// The first few names as excerpts, for a message.
std::string list_some(const std::vector<std::string>& names);

}  // namespace reel
