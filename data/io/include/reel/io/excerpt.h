#pragma once

#include <string>
#include <string_view>

namespace reel {

/// Text from a file, fit for a message: in quotes, on one line, in ASCII and not too long.
std::string excerpt(std::string_view text);

}  // namespace reel
