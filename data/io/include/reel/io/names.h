// Names of columns, classes and files: comparing them, and showing them in messages.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace reel {

/// Of ASCII letters only.
std::string lower_case(std::string text);

/// On one line, and not too long. Unlike an excerpt, it keeps the letters of every script.
std::string short_name(std::string_view name);
/// The same, in quotes.
std::string quote(std::string_view name);
/// "'a', 'b', 'c' and 7 more"
std::string list_of(const std::vector<std::string>& names, std::size_t most);
/// "1 row", "2 rows"
std::string count_of(std::int64_t count, std::string_view noun);

}  // namespace reel
