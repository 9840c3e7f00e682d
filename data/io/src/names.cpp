#include "reel/io/names.h"

#include <algorithm>

#include <fmt/core.h>

namespace reel {

std::string lower_case(std::string text) {
  for (char& letter : text) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return text;
}

std::string short_name(std::string_view name) {
  constexpr std::size_t longest = 60;
  std::string result;
  for (const unsigned char byte : name) {
    const bool continues_character = (byte & 0xc0) == 0x80;
    if (result.size() >= longest && !continues_character) return result + "...";
    const bool is_control = byte < ' ' || byte == 0x7f;
    result += is_control ? fmt::format("\\x{:02x}", byte) : std::string(1, char(byte));
  }
  return result;
}

std::string quote(std::string_view name) { return '\'' + short_name(name) + '\''; }

std::string count_of(std::int64_t count, std::string_view noun) {
  const std::string_view plural = noun.ends_with('s') ? "es" : "s";
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : plural);
}

std::string list_of(const std::vector<std::string>& names, std::size_t most) {
  std::string list;
  for (std::size_t i = 0; i < std::min(most, names.size()); ++i) {
    list += (i > 0 ? ", " : "") + quote(names[i]);
  }
  return names.size() > most ? fmt::format("{} and {} more", list, names.size() - most) : list;
}

}  // namespace reel
