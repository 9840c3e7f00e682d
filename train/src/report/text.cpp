#include "report/text.h"

#include <bit>
#include <clocale>
#include <cwchar>
#include <vector>

#include <fmt/format.h>

namespace reel {
namespace {

struct Character {
  std::string_view bytes;
  char32_t code;  // 0 for a stray byte
};

Character first_character(std::string_view text) {
  const Character stray{text.substr(0, 1), 0};
  const auto lead = static_cast<unsigned char>(text[0]);
  const int length = std::countl_one(lead);
  if (length == 0) return {stray.bytes, lead};
  if (length == 1 || length > 4 || length > std::ssize(text)) return stray;
  char32_t code = lead & (0x7F >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xC0) != 0x80) return stray;
    code = (code << 6) | (byte & 0x3F);
  }
  constexpr char32_t least_code[] = {0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  if (code < least_code[length - 2] || code > 0x10FFFF || is_surrogate) return stray;
  return {text.substr(0, length), code};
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
  std::string shown = printable(text);
  const std::vector<Character> characters = characters_of(shown);
  if (std::ssize(characters) <= most) return shown;
  return shown.substr(0, characters[most - 1].bytes.data() - shown.data()) + "…";
}

}  // namespace reel
