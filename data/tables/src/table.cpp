#include "table.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "reel/core/fail.h"
#include "reel/core/parse_number.h"
#include "reel/io/text.h"

#include "cell.h"

namespace reel::table {
namespace {

using Columns = std::vector<std::int64_t>;

// An exact name wins over one in another case or with other punctuation.
Columns by_name(const Table& table, std::string_view name) {
  const std::string key = name_key(name);
  Columns exact;
  Columns alike;
  for (std::int64_t column = 0; column < std::ssize(table.names); ++column) {
    if (table.names[column] == name) exact.push_back(column);
    if (name_key(table.names[column]) == key) alike.push_back(column);
  }
  const bool has_letters = key.find_first_not_of("0123456789") != std::string::npos;
  return exact.empty() && has_letters && name.find(',') == std::string_view::npos ? alike : exact;
}

// "3" or "3-7"
Columns by_number(const Table& table, std::string_view text) {
  const auto number = [](std::string_view digits) {
    return reel::parse_number<std::int64_t>(digits).value_or(0);
  };
  const std::size_t dash = text.find('-');
  const std::int64_t first = number(text.substr(0, dash));
  const std::int64_t last = dash == std::string_view::npos ? first : number(text.substr(dash + 1));
  if (first < 1 || last < first || last > table.width()) return {};
  Columns columns(last - first + 1);
  std::iota(columns.begin(), columns.end(), first - 1);
  return columns;
}

}  // namespace

std::string Table::title(std::int64_t column) const { return "column " + argument(column); }

std::string Table::argument(std::int64_t column) const {
  return names.empty() || names[column].empty() ? std::to_string(column + 1) : quote(names[column]);
}

std::string Table::place(std::int64_t row, std::int64_t column) const {
  return fmt::format("{}:{}: {}", file, lines[row], title(column));
}

std::string Table::summary() const {
  return fmt::format("{}: {} of {}, separated by {}, {} a header", file, count_of(rows(), "row"),
                     count_of(width(), "column"), separator_name(separator),
                     names.empty() ? "without" : "with");
}

Columns Table::find(std::string_view entry, std::string_view flag) const {
  Columns found;
  const auto add = [&](std::string_view part) {
    Columns named = by_name(*this, trim(part));
    if (named.empty()) named = by_number(*this, trim(part));
    found.insert(found.end(), named.begin(), named.end());
    return !named.empty();
  };
  if (add(entry)) return found;  // a name may hold a comma
  for (std::size_t start = 0; start <= entry.size();) {
    const std::string_view part = entry.substr(start, entry.find(',', start) - start);
    if (!add(part)) {
      fail("{}: {} has no column {}; give a number from 1 to {}{}", flag, file, quote(part),
           width(),
           names.empty() ? ", since it has no header" : " or one of " + list_of(names, 30));
    }
    start += part.size() + 1;
  }
  return found;
}

std::string separator_name(char separator) {
  switch (separator) {
    case ',': return "commas";
    case ';': return "semicolons";
    case '\t': return "tabs";
    case ' ': return "spaces";
    default: return quote({&separator, 1});
  }
}

}  // namespace reel::table
