#include "arguments.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "reel/core/fail.h"

namespace reel::nn {
namespace {

constexpr std::int64_t largest_integer = 1 << 24;

template <class Number>
std::optional<Number> parse(std::string_view text) {
  Number number{};
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || stop != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace

std::optional<std::string> Arguments::take(std::string_view name, bool required) {
  asked_for_ += fmt::format("{}{}", asked_for_.empty() ? "" : ", ", name);
  const auto by_position = std::ranges::find(left_, "", &Argument::name);
  const auto by_name = std::ranges::find(left_, name, &Argument::name);
  if (by_position != left_.end() && by_name != left_.end()) {
    fail("'{}' is given twice: as {} by position, and by name", name, by_position->value);
  }
  const auto found = std::min(by_position, by_name);
  if (found == left_.end()) {
    if (required) fail("the argument '{}' is missing", name);
    return std::nullopt;
  }
  std::string value = std::move(found->value);
  left_.erase(found);
  if (std::ranges::count(left_, name, &Argument::name) > 0) fail("'{}' is given twice", name);
  return value;
}

std::int64_t Arguments::integer(std::string_view name, std::optional<std::int64_t> fallback) {
  const auto text = take(name, !fallback);
  if (!text) return fallback.value_or(0);
  if (*text == "classes") {
    if (classes_ <= 0) fail("the number of classes is not known here; write a number instead");
    return classes_;
  }
  const auto number = parse<std::int64_t>(*text);
  if (!number || *number < -largest_integer || *number > largest_integer) {
    fail("'{}' must be a whole number up to {}, got '{}'", name, largest_integer, *text);
  }
  return *number;
}

double Arguments::number(std::string_view name, std::optional<double> fallback) {
  const auto text = take(name, !fallback);
  if (!text) return fallback.value_or(0);
  const auto number = parse<double>(*text);
  if (!number || !std::isfinite(*number)) fail("'{}' must be a number, got '{}'", name, *text);
  return *number;
}

bool Arguments::boolean(std::string_view name, std::optional<bool> fallback) {
  const auto text = take(name, !fallback);
  if (!text) return fallback.value_or(false);
  if (*text == "true" || *text == "True") return true;
  if (*text == "false" || *text == "False") return false;
  fail("'{}' must be true or false, got '{}'", name, *text);
}

void Arguments::check_all_taken() const {
  if (left_.empty()) return;
  const Argument& extra = left_.front();
  fail("unexpected argument '{}'; it takes {}", extra.name.empty() ? extra.value : extra.name,
       asked_for_.empty() ? "none" : asked_for_);
}

}  // namespace reel::nn
