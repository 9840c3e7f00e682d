#include "cell.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <span>

#include "reel/io/text.h"

namespace reel::table {
namespace {

using Words = std::span<const std::string_view>;

constexpr std::string_view spaces[] = {" ", "\t", "\u00a0", "\u202f"};
constexpr std::string_view minus_signs[] = {"-", "\u2212"};
constexpr std::string_view currencies[] = {"$",  "€",   "£",   "¥",   "₹",   "₩",   "₽",
                                           "₺",  "US$", "CA$", "AU$", "NZ$", "HK$", "A$",
                                           "C$", "R$",  "USD", "EUR", "GBP", "CHF"};
constexpr std::string_view group_marks[] = {",", ".", " ", "'", "\u00a0", "\u202f", "\u2019"};

constexpr std::size_t longest_number = 120;
// Sums of squares stay finite.
constexpr double largest_number = 1e140;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }
bool is_among(std::string_view text, Words words) { return std::ranges::count(words, text) > 0; }

bool take_prefix(std::string_view& text, Words prefixes) {
  for (const std::string_view prefix : prefixes) {
    if (!text.starts_with(prefix)) continue;
    text.remove_prefix(prefix.size());
    return true;
  }
  return false;
}

bool take_suffix(std::string_view& text, Words suffixes) {
  for (const std::string_view suffix : suffixes) {
    if (!text.ends_with(suffix)) continue;
    text.remove_suffix(suffix.size());
    return true;
  }
  return false;
}

// Strips what may stand around the digits, and returns the factor that it stands for.
double take_signs(std::string_view& text) {
  double factor = 1;
  bool has_unit = false;
  const auto take_minus = [&] {
    const bool in_brackets = text.starts_with('(') && text.ends_with(')');  // as accountants write
    if (in_brackets) text = text.substr(1, text.size() - 2);
    return in_brackets || take_prefix(text, minus_signs);
  };
  bool negative = take_minus();
  if (!negative && text.starts_with('+')) text.remove_prefix(1);
  if (text.ends_with('%')) {
    text.remove_suffix(1);
    factor = 0.01;
  } else {
    has_unit = take_suffix(text, currencies) || take_prefix(text, currencies);
  }
  text = trim(text);
  negative = negative || (has_unit && take_minus());
  if (has_unit && negative && text.empty()) text = "0";  // their zero is a dash
  return negative ? -factor : factor;
}

// A number without a sign.
std::optional<double> parse_digits(std::string_view text, char decimal) {
  if (text.empty() || text.size() > longest_number) return std::nullopt;
  if (!is_digit(text.front()) && text.front() != decimal) return std::nullopt;

  std::array<char, longest_number> plain;  // as from_chars wants it
  char* end = plain.data();
  bool grouped = false;
  int run = 0;  // digits since the last mark between thousands
  while (!text.empty() && text.front() != decimal) {
    if (is_digit(text.front())) {
      *end++ = text.front();
      text.remove_prefix(1);
      ++run;
      continue;
    }
    if (!take_prefix(text, group_marks)) break;
    if (grouped ? run != 3 : run > 3 || plain[0] == '0') return std::nullopt;
    grouped = true;
    run = 0;
  }
  if (grouped && run != 3) return std::nullopt;
  end = std::ranges::replace_copy(text, end, decimal, '.').out;

  double value = 0;
  const auto [stop, error] = std::from_chars(plain.data(), end, value);
  if (error != std::errc() || stop != end || value > largest_number) return std::nullopt;
  return value;
}

}  // namespace

std::string_view trim(std::string_view text) {
  const auto is_visible = [](char c) { return c > ' ' && is_ascii(c); };
  while (!text.empty() && !is_visible(text.front())) {
    if (!take_prefix(text, spaces)) break;
  }
  while (!text.empty() && !is_visible(text.back())) {
    if (!take_suffix(text, spaces)) break;
  }
  return text;
}

std::string name_key(std::string_view name) {
  std::string key = lower_case(std::string(name));
  std::erase_if(key, [](char c) { return is_ascii(c) && !is_letter(c) && !is_digit(c); });
  return key;
}

bool is_missing(std::string_view cell) {
  constexpr std::string_view words[] = {"",     "NA",   "N/A", "n/a",  "NaN",  "nan",
                                        "NULL", "null", "?",   "#N/A", "<NA>", "\\N"};
  return is_among(cell, words);
}

bool is_missing_number(std::string_view cell) {
  constexpr std::string_view words[] = {"na", "n/a", "nan", "-nan", "null", "none", "-", "--", "."};
  if (!cell.empty() && is_digit(cell.back())) return false;
  return is_missing(cell) || is_among(lower_case(std::string(cell)), words);
}

std::optional<double> parse_number(std::string_view cell, char decimal) {
  const bool bare = !cell.empty() && is_digit(cell.front()) && is_digit(cell.back());
  if (bare) return parse_digits(cell, decimal);
  const double factor = take_signs(cell);
  const std::optional<double> value = parse_digits(cell, decimal);
  return value ? std::optional(*value * factor) : std::nullopt;
}

Spelling spelling_of(std::string_view cell) {
  if (is_missing_number(cell)) return Spelling::missing;
  const bool with_point = parse_number(cell, '.').has_value();
  if (std::ranges::none_of(cell, [](char c) { return c == '.' || c == ','; })) {
    return with_point ? Spelling::plain : Spelling::word;
  }
  if (parse_number(cell, ',')) return with_point ? Spelling::either : Spelling::comma;
  return with_point ? Spelling::point : Spelling::word;
}

std::string_view unit_of(std::string_view cell) {
  const std::size_t end = cell.find_last_of("0123456789") + 1;
  const std::string_view unit = trim(cell.substr(end));
  const bool is_short = unit.size() <= 8 && unit.find(' ') == std::string_view::npos;
  const bool is_tied = unit.find_first_of(".-_") == 0;  // as in the name of a file
  return is_short && !is_tied && is_number(spelling_of(cell.substr(0, end))) ? unit : "";
}

}  // namespace reel::table
