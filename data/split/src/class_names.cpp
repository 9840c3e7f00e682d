#include "reel/data/class_names.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "reel/core/fail.h"
#include "reel/core/parse_number.h"
#include "reel/io/text.h"

namespace reel {
namespace {

using Names = std::vector<std::string>;

std::vector<std::int64_t> places_among(const Names& found, const Names& known) {
  std::map<std::string_view, std::int64_t> by_text;
  std::map<double, std::int64_t> by_value;
  for (std::int64_t index = 0; index < std::ssize(known); ++index) {
    by_text.emplace(known[index], index);
    if (const auto value = parse_finite<double>(known[index])) by_value.emplace(*value, index);
  }
  std::vector<std::int64_t> indices;
  for (const std::string& name : found) {
    const std::optional<double> value = parse_finite<double>(name);
    if (by_text.contains(name)) {
      indices.push_back(by_text.at(name));
    } else {
      indices.push_back(value && by_value.contains(*value) ? by_value.at(*value)
                                                           : std::ssize(known));
    }
  }
  return indices;
}

}  // namespace

void sort_class_names(std::vector<std::string>& names) {
  if (std::ranges::all_of(
          names, [](const auto& name) { return parse_finite<double>(name).has_value(); })) {
    std::ranges::sort(names, {},
                      [](const auto& name) { return std::pair(parse_finite<double>(name), name); });
  } else {
    std::ranges::sort(names);
  }
}

std::vector<std::int32_t> match_classes(const Names& found, const Names& known,
                                        std::string_view source) {
  const std::vector<std::int64_t> indices = places_among(found, known);
  if (const auto unknown = std::ranges::find(indices, std::ssize(known));
      unknown != indices.end()) {
    fail("{}: the class {} is not among the {} known ones ({})", source,
         quote(found[unknown - indices.begin()]), known.size(), list_of(known, 6));
  }
  return {indices.begin(), indices.end()};
}

Names with_new_classes(Names known, const Names& found, const std::vector<std::int64_t>& indices) {
  if (found.size() != known.size()) return known;
  std::vector<bool> is_taken(known.size() + 1);
  for (const std::int64_t index : indices) is_taken[index] = true;
  std::size_t place = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (indices[i] < std::ssize(known)) continue;
    while (is_taken[place]) ++place;
    known[place++] = found[i];
  }
  return known;
}

Names with_new_classes(const Names& known, const Names& found) {
  return with_new_classes(known, found, places_among(found, known));
}

}  // namespace reel
