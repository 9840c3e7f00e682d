#pragma once

#include <charconv>
#include <cmath>
#include <optional>
#include <string_view>

namespace reel {

/// The whole text as a number, or nothing. The locale has no say, and "nan" and "inf" are numbers.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && stop == text.end() ? std::optional(number) : std::nullopt;
}

/// The same without those two.
template <class Number>
std::optional<Number> parse_finite(std::string_view text) {
  const std::optional<Number> number = parse_number<Number>(text);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

}  // namespace reel
