#include "labels.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <set>

#include <boost/nowide/utf/convert.hpp>

#include "reel/core/fail.h"
#include "reel/data/class_names.h"

namespace reel {
namespace {

using Label = long double;

constexpr std::int64_t most_classes = 100'000;
constexpr std::int64_t few_classes = 32;
constexpr std::int64_t scan_bytes = 1 << 16;  // at a time

// Calls `visit(row, values)` for each row, until it returns false.
template <class Visit>
void scan_rows(const Rows& array, const Visit& visit) {
  const std::int64_t step = 1 + scan_bytes / array.row_bytes();
  const std::int64_t width = array.row_elements();
  std::vector<std::byte> scratch;
  std::vector<Label> values(std::min(step, array.size()) * width);
  for (std::int64_t begin = 0; begin < array.size(); begin += step) {
    const std::int64_t end = std::min(begin + step, array.size());
    convert(array.array().element, array.bytes(begin, end, scratch), values.data());
    for (std::int64_t row = begin; row < end; ++row) {
      if (!visit(row, std::span(values).subspan((row - begin) * width, width))) return;
    }
  }
}

// A whole number, or the place of the 1 among zeros.
std::optional<Label> label_in(std::span<const Label> values) {
  if (values.size() == 1) {
    if (std::abs(values[0]) > 0x1p64L || values[0] != std::trunc(values[0])) return {};
    return values[0] + 0;  // not -0
  }
  const auto one = std::ranges::find(values, 1);
  if (one == values.end() || std::ranges::count(values, 0) != std::ssize(values) - 1) return {};
  return one - values.begin();
}

// Numbers the labels as they first appear.
class Scan {
 public:
  // Returns why the array holds no classes, or else nothing.
  std::string add(const Rows& array) {
    const Shape& shape = array.array().shape;
    const std::int64_t width = array.row_elements();
    if (shape.size() > 2 || width > most_classes) return "its shape is " + to_string(shape);
    for (std::int64_t column = 0; width > 1 && column < width; ++column) number_of(column);

    std::string obstacle;
    std::vector<std::int32_t>& numbers = of_rows_.emplace_back();
    numbers.reserve(array.size());
    scan_rows(array, [&](std::int64_t row, std::span<const Label> values) {
      if (const std::optional<Label> label = label_in(values)) {
        numbers.push_back(number_of(*label));
        if (count() > most_classes) obstacle = fmt::format("over {} occur", most_classes);
      } else if (width == 1) {
        obstacle = fmt::format("row {} holds {:g}", row, static_cast<double>(values[0]));
      } else {
        obstacle = fmt::format("row {} is not one-hot", row);
      }
      return obstacle.empty();
    });
    return obstacle;
  }

  // Whole numbers may also be counts or prices: then few of them recur, or they leave gaps.
  bool looks_like_classes(const Rows& first) const {
    if (first.row_elements() > 1 || count() <= few_classes) return true;
    const bool gaps = numbers_.rbegin()->first - numbers_.begin()->first >= count();
    return count() <= first.size() / 2 && !(gaps && first.array().element.is_floating());
  }

  Classes classes(const ArrayOptions& options, std::string_view source) && {
    const std::vector<std::string>& known = options.class_names;
    std::vector<std::string> found;
    found.reserve(numbers_.size());
    for (const auto& entry : numbers_) found.push_back(fmt::format("{:.0f}", entry.first));
    Classes result{known.empty() ? found : known, std::move(of_rows_)};
    if (options.new_classes) result.names = with_new_classes(result.names, found);

    const std::vector<std::int32_t> indices = match_classes(found, result.names, source);
    std::vector<std::int32_t> index_of_number(indices.size());
    auto index = indices.begin();
    for (const auto& entry : numbers_) index_of_number[entry.second] = *index++;
    for (std::vector<std::int32_t>& numbers : result.of_rows) {
      for (std::int32_t& number : numbers) number = index_of_number[number];
    }
    return result;
  }

 private:
  std::int64_t count() const { return std::ssize(numbers_); }
  std::int32_t number_of(Label label) { return numbers_.try_emplace(label, count()).first->second; }

  std::map<Label, std::int32_t> numbers_;
  std::vector<std::vector<std::int32_t>> of_rows_;
};

std::string text_in(Element element, std::span<const std::byte> stored) {
  if (element.kind == Element::Kind::bytes) {
    const std::string_view text(reinterpret_cast<const char*>(stored.data()), stored.size());
    return std::string(text.substr(0, text.find('\0')));
  }
  std::u32string text(stored.size() / 4, 0);
  std::memcpy(text.data(), stored.data(), stored.size());
  return boost::nowide::utf::convert_string<char>(
      text.c_str(), text.c_str() + std::min(text.find(U'\0'), text.size()));
}

Classes named_classes(const std::vector<Rows>& labels, const ArrayOptions& options) {
  std::map<std::string, std::int32_t> numbers;  // as they first appear
  std::vector<std::string> found;
  Classes classes;
  std::vector<std::byte> scratch;
  for (const Rows& array : labels) {
    const StoredArray& stored = array.array();
    if (!stored.element.is_text() || array.row_elements() != 1) {
      fail("{}: expected one string for each row, as a class's name", stored.name());
    }
    std::vector<std::int32_t>& of_rows = classes.of_rows.emplace_back();
    for (std::int64_t row = 0; row < array.size(); ++row) {
      const auto [entry, is_new] = numbers.try_emplace(
          text_in(stored.element, array.bytes(row, row + 1, scratch)), found.size());
      if (is_new) found.push_back(entry->first);
      if (std::ssize(found) > most_classes)
        fail("{}: over {} classes occur", stored.name(), most_classes);
      of_rows.push_back(entry->second);
    }
  }
  classes.names = found;
  sort_class_names(classes.names);
  if (const std::vector<std::string>& known = options.class_names; !known.empty()) {
    classes.names = options.new_classes ? with_new_classes(known, classes.names) : known;
  }
  const std::vector<std::int32_t> indices =
      match_classes(found, classes.names, labels.front().array().name());
  for (std::vector<std::int32_t>& of_rows : classes.of_rows) {
    for (std::int32_t& number : of_rows) number = indices[number];
  }
  return classes;
}

void expect_finite(const Rows& array) {
  if (!array.array().element.is_floating()) return;
  scan_rows(array, [&](std::int64_t row, std::span<const Label> values) {
    for (const Label value : values) {
      if (std::isfinite(value)) continue;
      fail("{}: the label of row {} is {}; drop the rows without one", array.array().name(), row,
           static_cast<double>(value));
    }
    return true;
  });
}

std::optional<Classes> scan_for_classes(const std::vector<Rows>& labels,
                                        const ArrayOptions& options) {
  const bool required =
      options.targets == ArrayOptions::Targets::classes || !options.class_names.empty();
  Scan scan;
  for (const Rows& array : labels) {
    const std::string obstacle = scan.add(array);
    if (obstacle.empty()) continue;
    if (!required) return {};
    fail("{}: expected classes, as whole numbers or one-hot rows, but {}", array.array().name(),
         obstacle);
  }
  if (!required && !scan.looks_like_classes(labels.front())) return {};
  return std::move(scan).classes(options, labels.front().array().name());
}

// What keeps the array from being masks of the images, if anything. It adds their values.
std::string obstacle_to_masks(const Rows& array, const Shape& images, std::int64_t most,
                              std::set<float>& values) {
  const StoredArray& stored = array.array();
  const auto fits = [&](int first) {
    return stored.shape.size() >= first + 2 && stored.shape[first] == images[2] &&
           stored.shape[first + 1] == images[3] && array.row_elements() == images[2] * images[3];
  };
  if (images.size() != 4 || stored.element.is_text() || !(fits(1) || fits(2))) {
    return fmt::format("it is {} for images of {}", to_string(stored.shape), to_string(images));
  }
  std::vector<float> mask(array.row_elements());
  for (std::int64_t row = 0; row < array.size(); ++row) {
    array.gather({&row, 1}, false, mask.data());
    for (const float value : std::span(mask.begin(), std::ranges::unique(mask).begin())) {
      const bool is_whole = std::abs(value) < 0x1p24F && value == std::trunc(value);
      if (!is_whole) return fmt::format("row {} holds {:g}", row, value);
      values.insert(value + 0);  // not -0
      if (std::ssize(values) > most) return fmt::format("over {} values occur", most);
    }
  }
  return {};
}

}  // namespace

std::optional<Masks> find_masks(const std::vector<Rows>& labels, const Shape& images,
                                const ArrayOptions& options) {
  using Targets = ArrayOptions::Targets;
  const bool required = options.targets == Targets::masks;
  const bool preferred = options.prefer_masks && options.targets == Targets::automatic;
  if (labels.empty() || (!required && !preferred)) return {};
  std::set<float> values;
  for (const Rows& array : labels) {
    const std::string obstacle =
        obstacle_to_masks(array, images, required ? 256 : few_classes, values);
    if (obstacle.empty()) continue;
    if (!required) return {};
    fail("{}: expected masks [N, H, W] with a whole number for each pixel, but {}",
         array.array().name(), obstacle);
  }
  std::vector<std::string> found;
  found.reserve(values.size());
  for (const float value : values) found.push_back(fmt::format("{:.0f}", value));
  Masks masks{options.class_names.empty() ? found : options.class_names};
  if (options.new_classes) masks.names = with_new_classes(masks.names, found);
  const std::vector<std::int32_t> indices =
      match_classes(found, masks.names, labels.front().array().name());
  for (const float value : values) masks.classes.emplace(value, indices[masks.classes.size()]);
  return masks;
}

std::optional<Classes> find_classes(const std::vector<Rows>& labels, const ArrayOptions& options) {
  if (labels.empty()) return {};
  if (options.targets != ArrayOptions::Targets::values &&
      labels.front().array().element.is_text()) {
    return named_classes(labels, options);
  }
  for (const Rows& array : labels) expect_numbers(array.array());
  if (options.targets != ArrayOptions::Targets::values) {
    if (std::optional<Classes> classes = scan_for_classes(labels, options)) return classes;
  }
  for (const Rows& array : labels) expect_finite(array);
  return {};
}

}  // namespace reel
