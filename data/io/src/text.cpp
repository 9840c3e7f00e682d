#include "reel/io/text.h"

#include <algorithm>
#include <clocale>
#include <cwchar>
#include <vector>

#include <boost/nowide/utf/utf.hpp>
#include <fmt/format.h>

namespace reel {
namespace {

struct Character {
  std::string_view bytes;
  char32_t code;  // 0 for a stray byte
};

Character first_character(std::string_view text) {
  namespace utf = boost::nowide::utf;
  const auto* end = text.begin();
  const utf::code_point code = utf::utf_traits<char>::decode(end, text.end());
  if (code == utf::illegal || code == utf::incomplete) return {text.substr(0, 1), 0};
  return {{text.begin(), end}, code};
}

std::vector<Character> characters_of(std::string_view text) {
  std::vector<Character> characters;
  for (; !text.empty(); text.remove_prefix(characters.back().bytes.size())) {
    characters.push_back(first_character(text));
  }
  return characters;
}

}  // namespace

std::string printable(std::string_view text, bool keep_spacing) {
  std::string shown;
  for (const auto [bytes, code] : characters_of(text)) {
    const bool is_control = code < ' ' || (code >= 0x7F && code < 0xA0);
    if (!is_control || (keep_spacing && (code == '\n' || code == '\t'))) {
      shown += bytes;
    } else if (code == '\n' || code == '\t') {
      shown += code == '\n' ? "\\n" : "\\t";
    } else {
      for (const char byte : bytes) shown += fmt::format("\\x{:02x}", std::uint8_t(byte));
    }
  }
  return shown;
}

std::int64_t columns_of(std::string_view text) {
  // The program's own locale is usually "C", in which wcwidth knows only ASCII.
  static auto* const utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  auto* const before = ::uselocale(utf8);
  std::int64_t columns = 0;
  for (const Character& character : characters_of(text)) {
    const int width = ::wcwidth(static_cast<wchar_t>(character.code));
    columns += width < 0 ? 1 : width;
  }
  ::uselocale(before);
  return columns;
}

std::string abridged(std::string_view text, std::int64_t most) {
  std::string shown = printable(text);
  const std::vector<Character> characters = characters_of(shown);
  if (std::ssize(characters) <= most) return shown;
  const char* cut_from = characters[most / 2].bytes.data();
  const char* cut_to = characters[characters.size() - (most - 1) / 2].bytes.data();
  return shown.replace(cut_from - shown.data(), cut_to - cut_from, "…");
}

std::string shortened(std::string_view text, std::int64_t most) {
  std::string shown = printable(text.substr(0, 4 * (most + 1)));  // a character has 4 bytes at most
  const std::vector<Character> characters = characters_of(shown);
  if (std::ssize(characters) <= most) return shown;
  return shown.substr(0, characters[most - 1].bytes.data() - shown.data()) + "…";
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 100;
  std::string result = "'";
  for (const char c : text.substr(0, longest)) {
    if (c >= ' ' && c <= '~') {
      result += c;
    } else {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
    }
  }
  return result + (text.size() > longest ? "...'" : "'");
}

std::string lower_case(std::string text) {
  for (char& letter : text) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return text;
}

std::string quote(std::string_view name) { return '\'' + shortened(name, 61) + '\''; }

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

bool is_utf8(std::string_view text) {
  namespace utf = boost::nowide::utf;
  for (const auto* at = text.begin(); at != text.end();) {
    if (!utf::is_valid_codepoint(utf::utf_traits<char>::decode(at, text.end()))) return false;
  }
  return true;
}

std::size_t character_bytes(std::string_view text) { return first_character(text).bytes.size(); }

std::string take_utf8(std::string& bytes, bool final) {
  namespace utf = boost::nowide::utf;
  std::string text;
  auto at = bytes.cbegin();
  while (at != bytes.cend()) {
    auto end = at;
    const utf::code_point code = utf::utf_traits<char>::decode(end, bytes.cend());
    if (code == utf::incomplete && !final) break;
    // The byte at which a character broke off may begin the next.
    if (code == utf::illegal && end - at > 1 && !utf::utf_traits<char>::is_trail(end[-1])) --end;
    text += utf::is_valid_codepoint(code) ? std::string_view(at, end) : "\ufffd";
    at = end;
  }
  bytes.erase(bytes.cbegin(), at);
  return text;
}

std::string_view without_bom(std::string_view text) {
  return text.substr(text.starts_with("\ufeff") ? 3 : 0);
}

}  // namespace reel
