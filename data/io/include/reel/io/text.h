// Users' text, as terminals, pages and pictures show it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace reel {

/// Valid UTF-8 on one line. A control character, which a terminal would obey, is spelled out as
/// `\x1b`, and so is a stray byte. With `keep_spacing`, tabs and line breaks stay.
std::string printable(std::string_view text, bool keep_spacing = false);
/// The columns that printable text takes in a terminal: two for a Chinese character.
std::int64_t columns_of(std::string_view text);
/// Printable text of at most `most` characters. It loses its middle, since paths and descriptions
/// often differ only at their ends.
std::string abridged(std::string_view text, std::int64_t most);
/// The same, but it loses its end. `most` is 1 or more.
std::string shortened(std::string_view text, std::int64_t most);

}  // namespace reel
