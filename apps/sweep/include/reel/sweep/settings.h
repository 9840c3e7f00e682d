// What a sweep varies.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace reel {

/// A setting's value. It is held as text, so a command gets it as it was typed; a number has the
/// shortest text that reads back exactly.
class SettingValue {
 public:
  SettingValue(std::string text);
  SettingValue(const char* text) : SettingValue(std::string(text)) {}
  SettingValue(double number);
  SettingValue(float number);
  template <std::integral T>
  SettingValue(T number) : SettingValue(std::to_string(number)) {}
  template <std::integral T>
    requires std::same_as<T, bool>
  SettingValue(T flag) : SettingValue(flag ? "true" : "false") {}

  /// As a command gets it.
  const std::string& text() const { return text_; }
  /// If the text is a finite number.
  std::optional<double> number() const { return number_; }
  /// As bool, an integer type, float, double or std::string. An Error if it is not one.
  template <class T>
  T as() const;

  /// Numbers are equal whatever their spelling: 0.1 and 1e-1.
  bool operator==(const SettingValue& other) const;

 private:
  bool as_bool() const;
  std::int64_t as_integer() const;
  double as_double() const;
  [[noreturn]] void fail_to_be(const char* expected) const;

  std::string text_;
  std::optional<double> number_;
};

/// Numbers to draw from, both ends included.
struct SettingRange {
  double low = 0, high = 0;
  /// Every factor of ten is as likely as any other.
  bool log = false;
  /// Whole numbers only. A Setting of an integer type sets this itself.
  bool integer = false;

  bool operator==(const SettingRange&) const = default;
};

/// A Setting without its type, as a command's sweep needs it.
struct AnySetting {
  std::string name;
  std::optional<SettingValue> value = {};
  std::optional<SettingValue> dev = {};
  std::vector<SettingValue> values = {};
  std::optional<SettingRange> range = {};
};

/// T is bool, an integer type, float, double or std::string.
///
///     const Setting<int> width{.name = "width", .value = 64, .dev = 4, .values = {16, 64, 256}};
template <class T>
struct Setting {
  std::string name;
  /// The default: what a trial gets when this setting is not varied.
  std::optional<T> value = {};
  /// What every trial gets in a development run.
  std::optional<T> dev = {};
  /// The values to try, or else a range of them.
  std::vector<T> values = {};
  std::optional<SettingRange> range = {};

  operator AnySetting() const {
    AnySetting any{name, value, dev, {}, range};
    for (const T& each : values) any.values.emplace_back(each);
    if (any.range && std::integral<T>) any.range->integer = true;
    return any;
  }
};

template <class T>
T SettingValue::as() const {
  if constexpr (std::same_as<T, bool>) {
    return as_bool();
  } else if constexpr (std::integral<T>) {
    const std::int64_t whole = as_integer();
    if (!std::in_range<T>(whole)) fail_to_be("a number that fits the setting's type");
    return static_cast<T>(whole);
  } else if constexpr (std::floating_point<T>) {
    return static_cast<T>(as_double());
  } else {
    return T(text_);
  }
}

}  // namespace reel
