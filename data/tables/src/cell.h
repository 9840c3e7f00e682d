// What the text of one cell means.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace reel::table {

/// Without the spaces around it, the no-break kind too.
std::string_view trim(std::string_view text);
/// Only the letters and digits, in lower case: "Body Mass (g)" and "body_mass_g" are one name.
std::string name_key(std::string_view name);
/// Empty, or a word that programs write for no value.
bool is_missing(std::string_view cell);
/// Also words such as "None" and "-", which among other words would be a category.
bool is_missing_number(std::string_view cell);

/// A finite number, with or without separators between thousands, a currency sign or a percent
/// sign, which divides by 100.
std::optional<double> parse_number(std::string_view cell, char decimal);

enum class Spelling : std::uint8_t {
  missing,
  word,
  plain,   ///< a number with neither point nor comma
  point,   ///< a number only if the decimal mark is a point
  comma,   ///< only if it is a comma
  either,  ///< "1,234": a number with either mark, but not the same one
};
Spelling spelling_of(std::string_view cell);
constexpr bool is_number(Spelling spelling) { return spelling >= Spelling::plain; }

/// The "kg" of "12 kg"; empty if the cell is no number with a short word behind it.
std::string_view unit_of(std::string_view cell);

}  // namespace reel::table
