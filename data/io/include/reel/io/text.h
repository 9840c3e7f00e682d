// Users' text, as messages, terminals, pages and plots show it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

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

/// Text from a file, fit for a message: in quotes, on one line, in ASCII and not too long.
std::string excerpt(std::string_view text);

/// Of ASCII letters only.
std::string lower_case(std::string text);

/// A name, shortened and in quotes. Unlike an excerpt, it keeps the letters of every script.
std::string quote(std::string_view name);
/// "'a', 'b', 'c' and 7 more"
std::string list_of(const std::vector<std::string>& names, std::size_t most);
/// "1 row", "2 rows"
std::string count_of(std::int64_t count, std::string_view noun);

/// Whether all of it is well-formed.
bool is_utf8(std::string_view text);
/// The bytes of the first character; one, if that is stray. The text is not empty.
std::size_t character_bytes(std::string_view text);
/// Removes the text from `bytes` and returns it, with U+FFFD for what is not UTF-8. Unless they
/// are `final`, the start of a character stays at their end.
std::string take_utf8(std::string& bytes, bool final);
/// Without the byte-order mark that some programs put at the start of UTF-8.
std::string_view without_bom(std::string_view text);

}  // namespace reel
