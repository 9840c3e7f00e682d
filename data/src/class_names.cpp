#include "class_names.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <optional>

#include "reel/core/fail.h"

#include "names.h"

namespace reel {
namespace {

std::optional<double> as_number(const std::string& text) {
  double value = 0;
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, value);
  if (error != std::errc() || end != last || !std::isfinite(value)) return {};
  return value;
}

}  // namespace

void sort_class_names(std::vector<std::string>& names) {
  if (std::ranges::all_of(names, [](const auto& name) { return as_number(name).has_value(); })) {
    std::ranges::sort(names, {}, [](const auto& name) { return std::pair(as_number(name), name); });
  } else {
    std::ranges::sort(names);
  }
}

std::vector<std::int32_t> match_classes(const std::vector<std::string>& found,
                                        const std::vector<std::string>& known,
                                        std::string_view source) {
  std::map<std::string_view, std::int32_t> by_text;
  std::map<double, std::int32_t> by_value;
  for (std::int32_t index = 0; index < std::ssize(known); ++index) {
    by_text.emplace(known[index], index);
    if (const auto value = as_number(known[index])) by_value.emplace(*value, index);
  }
  std::vector<std::int32_t> indices;
  for (const std::string& name : found) {
    const std::optional<double> value = as_number(name);
    if (by_text.contains(name)) {
      indices.push_back(by_text.at(name));
    } else if (value && by_value.contains(*value)) {
      indices.push_back(by_value.at(*value));
    } else {
      fail("{}: the class {} is not among the {} known ones ({})", source, quote(name),
           known.size(), list_of(known, 6));
    }
  }
  return indices;
}

}  // namespace reel
