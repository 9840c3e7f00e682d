#include <cmath>

#include <fmt/format.h>

#include "reel/core/fail.h"
#include "reel/core/parse_number.h"
#include "reel/sweep/result.h"

namespace reel {

SettingValue::SettingValue(std::string text)
    : text_(std::move(text)), number_(parse_finite<double>(text_)) {}
SettingValue::SettingValue(double number) : SettingValue(fmt::to_string(number)) {}
SettingValue::SettingValue(float number) : SettingValue(fmt::to_string(number)) {}

bool SettingValue::operator==(const SettingValue& other) const {
  // Beyond 2^53, different whole numbers share a double.
  const bool is_exact = number_ && std::abs(*number_) < 0x1p53;
  return is_exact ? number_ == other.number_ : text_ == other.text_;
}

bool SettingValue::as_bool() const {
  if (text_ != "true" && text_ != "false") fail_to_be("true or false");
  return text_ == "true";
}

std::int64_t SettingValue::as_integer() const {
  if (const auto whole = parse_finite<std::int64_t>(text_)) return *whole;
  const double number = number_.value_or(NAN);
  if (number != std::floor(number) || std::abs(number) > 0x1p53) fail_to_be("a whole number");
  return static_cast<std::int64_t>(number);
}

double SettingValue::as_double() const {
  if (number_) return *number_;
  if (text_ != "inf" && text_ != "-inf") fail_to_be("a number");
  return text_ == "inf" ? INFINITY : -INFINITY;
}

void SettingValue::fail_to_be(const char* expected) const {
  fail("setting: expected {}, got '{}'", expected, text_);
}

std::string_view to_string(TrialStatus status) {
  constexpr std::string_view names[] = {"ok", "diverged", "failed", "timeout", "pruned"};
  return names[static_cast<int>(status)];
}

}  // namespace reel
