#include "values.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <unordered_map>

#include "reel/core/fail.h"
#include "reel/io/text.h"

#include "dates.h"

namespace reel::table {
namespace {

// A number that reads in one way only, and is short enough for a double to tell it from others.
std::optional<double> certain_number(std::string_view cell) {
  const Spelling spelling = spelling_of(cell);
  if (!is_number(spelling) || spelling == Spelling::either || cell.size() > 15) return std::nullopt;
  return parse_number(cell, spelling == Spelling::comma ? ',' : '.');
}

// One way to write a category.
struct Variant {
  std::string_view text;
  std::int64_t count = 0;
  std::int64_t first_row = 0;
  std::int64_t category = 0;
};

Category merge(const std::string& key, const std::vector<Variant*>& variants) {
  const Variant* commonest = *std::ranges::max_element(variants, {}, &Variant::count);
  const bool is_numeric = certain_number(commonest->text).has_value();
  const bool has_mark = commonest->text.find_first_of(".,") != std::string_view::npos;
  Category category{.name = is_numeric && has_mark ? key : std::string(commonest->text),
                    .first_row = variants.front()->first_row};
  for (const Variant* variant : variants) {
    category.count += variant->count;
    if (variant != commonest && !is_numeric) category.other_case = variant->text;
  }
  return category;
}

}  // namespace

Census::Census(const Cells& cells, std::int64_t rows) {
  for (std::int64_t row = 0; row < rows; ++row) {
    const int spelling = static_cast<int>(spelling_of(cells[row]));
    if (counts_[spelling]++ == 0) firsts_[spelling] = row;
  }
}

std::int64_t Census::numbers() const {
  using enum Spelling;
  return count(plain) + count(point) + count(comma) + count(either);
}

std::string category_key(std::string_view cell) {
  if (const std::optional<double> number = certain_number(cell)) {
    return fmt::format("{}", *number + 0.0);  // the sum makes 0 of -0
  }
  std::string key = lower_case(std::string(cell));
  return key.size() > 2 || key == "no" ? key : std::string(cell);
}

std::string loose_key(std::string_view cell) {
  return category_key(cell.substr(0, cell.size() - (cell.size() > 1 && cell.ends_with('.'))));
}

Values::Values(const Table& table, TableFormat format, int version)
    : table_(table), format_(std::move(format)), version_(version) {
  bool points = false;
  bool commas = false;
  for (const Cells& cells : table.columns) {
    const Census& census = censuses_.emplace_back(cells, table.rows());
    if (census.numbers() < census.words()) continue;
    points = points || census.count(Spelling::point) > 0;
    commas = commas || census.count(Spelling::comma) > 0;
  }
  if (points != commas) common_decimal_ = points ? '.' : ',';
}

char Values::decimal(std::int64_t column) const {
  if (format_.decimal) return *format_.decimal;
  const Census& cells = census(column);
  const auto example = [&](Spelling spelling) {
    return table_.columns[column][cells.first(spelling)];
  };
  const std::int64_t points = cells.count(Spelling::point);
  const std::int64_t commas = cells.count(Spelling::comma);
  if (points > 0 && commas > 0) {
    const Spelling odd = points < commas ? Spelling::point : Spelling::comma;
    const Spelling usual = points < commas ? Spelling::comma : Spelling::point;
    fail("{} has {}, but line {} has {}; write the column's numbers with one decimal mark",
         table_.place(cells.first(odd), column), quote(example(odd)),
         table_.lines[cells.first(usual)], quote(example(usual)));
  }
  if (points > 0 || commas > 0) return points > 0 ? '.' : ',';
  if (common_decimal_ || cells.count(Spelling::either) == 0) return common_decimal_.value_or('.');

  // Semicolons are the separator where the decimal mark is a comma. Elsewhere 1.234 is what it
  // seems.
  const std::string_view text = example(Spelling::either);
  if (table_.separator != ';' && text.find(',') == std::string_view::npos) return '.';
  fail("{} has {}, which is {} with --decimal point and {} with --decimal comma; pass one of them",
       table_.place(cells.first(Spelling::either), column), quote(text),
       parse_number(text, '.').value_or(0), parse_number(text, ',').value_or(0));
}

std::vector<double> Values::numbers(std::int64_t column) const {
  const char mark = decimal(column);
  std::vector<double> values(table_.rows(), std::numeric_limits<double>::quiet_NaN());
  for (std::int64_t row = 0; row < table_.rows(); ++row) {
    const std::string_view cell = table_.columns[column][row];
    if (const std::optional<double> value = parse_number(cell, mark)) {
      values[row] = *value;
    } else if (is_number(spelling_of(cell))) {
      fail("{} has {}, which is no number with --decimal {}", table_.place(row, column),
           quote(cell), mark == '.' ? "point" : "comma");
    } else if (!is_missing_number(cell)) {
      fail("{} has {} where a number is expected; correct it, or pass --missing {}",
           table_.place(row, column), quote(cell), quote(cell));
    }
  }
  return values;
}

std::optional<std::vector<double>> Values::dates(std::int64_t column,
                                                 std::optional<bool> usual) const {
  if (const std::optional<bool> shown = day_first(column)) usual = shown;
  std::vector<double> days(table_.rows());
  for (std::int64_t row = 0; row < table_.rows(); ++row) {
    const std::optional<double> date =
        parse_date(table_.columns[column][row], usual.value_or(false));
    if (!usual && date != parse_date(table_.columns[column][row], true)) return {};
    days[row] = date.value_or(NAN);
  }
  return days;
}

std::optional<bool> Values::day_first(std::int64_t column) const {
  std::int64_t votes = 0;
  for (std::int64_t row = 0; row < table_.rows() && !format_.day_first; ++row) {
    const std::string_view cell = table_.columns[column][row];
    votes += int(parse_date(cell, true).has_value()) - int(parse_date(cell, false).has_value());
  }
  return votes == 0 ? format_.day_first : votes > 0;
}

Categories Values::categories(std::int64_t column) const {
  const bool of_numbers = census(column).words() == 0 && census(column).numbers() > 0;
  Categories result{.of_row = std::vector<std::int64_t>(table_.rows(), -1)};

  std::vector<Variant> variants;
  std::unordered_map<std::string_view, std::int64_t> variant_of;
  for (std::int64_t row = 0; row < table_.rows(); ++row) {
    const std::string_view cell = table_.columns[column][row];
    const bool is_absent = of_numbers ? is_missing_number(cell) : is_missing(cell);
    if (is_absent && std::ranges::count(format_.not_missing, cell) == 0) continue;
    const auto [entry, is_new] = variant_of.try_emplace(cell, std::ssize(variants));
    if (is_new) variants.push_back({.text = cell, .first_row = row});
    ++variants[entry->second].count;
    result.of_row[row] = entry->second;
  }

  std::map<std::pair<double, std::string>, std::vector<Variant*>> in_order;
  for (Variant& variant : variants) {
    const double value =
        certain_number(variant.text).value_or(std::numeric_limits<double>::infinity());
    std::string key = version_ > 1 ? loose_key(variant.text) : category_key(variant.text);
    if (version_ > 1 && value != std::floor(value)) {  // 1.1 and 1.10 may be two sections
      std::ranges::replace(key = variant.text, ',', '.');
    }
    in_order[{value, key}].push_back(&variant);
  }
  for (const auto& [order, alike] : in_order) {
    for (Variant* variant : alike) variant->category = std::ssize(result.all);
    result.all.push_back(merge(order.second, alike));
  }
  for (std::int64_t& index : result.of_row) {
    if (index >= 0) index = variants[index].category;
  }
  return result;
}

}  // namespace reel::table
