#include "arguments.h"

#include <algorithm>
#include <sstream>

#include "reel/core/fail.h"
#include "reel/core/parse_number.h"

namespace reel::nn {
namespace {

constexpr std::int64_t largest_integer = 1 << 24;

double as_number(std::string_view name, const std::string& text) {
  const auto number = parse_finite<double>(text);
  if (!number) fail("'{}' must be a number, got '{}'", name, text);
  return *number;
}

std::vector<std::string> items_of(std::string list) {
  if (list.starts_with('[') && list.ends_with(']')) list = list.substr(1, list.size() - 2);
  std::vector<std::string> items;
  std::istringstream stream(list);
  for (std::string item; std::getline(stream, item, ',');) items.push_back(item);
  return items;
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

std::int64_t Arguments::as_integer(std::string_view name, const std::string& text) const {
  if (text == "classes") {
    if (classes_ <= 0) fail("the number of classes is not known here; write a number instead");
    return classes_;
  }
  const auto number = parse_number<std::int64_t>(text);
  if (!number || *number < -largest_integer || *number > largest_integer) {
    fail("'{}' must be a whole number up to {}, got '{}'", name, largest_integer, text);
  }
  return *number;
}

std::int64_t Arguments::integer(std::string_view name, std::optional<std::int64_t> fallback) {
  const auto text = take(name, !fallback);
  if (!text) return fallback.value_or(0);
  return as_integer(name, *text);
}

double Arguments::number(std::string_view name, std::optional<double> fallback) {
  const auto text = take(name, !fallback);
  if (!text) return fallback.value_or(0);
  return as_number(name, *text);
}

bool Arguments::boolean(std::string_view name, std::optional<bool> fallback) {
  const auto text = take(name, !fallback);
  if (!text) return fallback.value_or(false);
  if (*text == "true" || *text == "True") return true;
  if (*text == "false" || *text == "False") return false;
  fail("'{}' must be true or false, got '{}'", name, *text);
}

std::string Arguments::text(std::string_view name, std::optional<std::string> fallback) {
  return take(name, !fallback).value_or(std::move(fallback).value_or(""));
}

std::vector<std::int64_t> Arguments::integers(std::string_view name) {
  std::vector<std::int64_t> all;
  for (const std::string& item : items_of(text(name, {}))) all.push_back(as_integer(name, item));
  return all;
}

std::vector<double> Arguments::numbers(std::string_view name) {
  std::vector<double> all;
  for (const std::string& item : items_of(text(name, ""))) all.push_back(as_number(name, item));
  return all;
}

void Arguments::check_all_taken() const {
  if (left_.empty()) return;
  const Argument& extra = left_.front();
  fail("unexpected argument '{}'; it takes {}", extra.name.empty() ? extra.value : extra.name,
       asked_for_.empty() ? "none" : asked_for_);
}

}  // namespace reel::nn
