#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace reel {

/// An argument, as a POSIX shell would have to be given it.
std::string shell_word(std::string_view word);
/// The same for a program and its arguments.
std::string shell_line(const std::vector<std::string>& words);

}  // namespace reel
