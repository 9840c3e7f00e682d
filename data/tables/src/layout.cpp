#include "layout.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "reel/core/fail.h"
#include "reel/io/text.h"

#include "cell.h"

namespace reel::table {
namespace {

using Records = std::span<const Record>;

// Titles and the header are at the top, so these are rows of data.
Records later_half(Records records) { return records.subspan(records.size() / 2); }

// The commonest number of cells; the larger of two that tie, and 1 only if there is no other.
std::int64_t usual_size(Records records) {
  std::map<std::int64_t, std::int64_t> counts{{1, 0}};
  for (const Record& record : records) {
    if (record.size() > 1) ++counts[record.size()];
  }
  std::int64_t usual = 1;
  for (const auto& [size, count] : counts) {
    if (count >= counts[usual]) usual = size;
  }
  return usual;
}

// 0 if the separator does not cut the rows at all. One that cuts quoted text gets less.
std::int64_t merit(Records records) {
  const Records rows = later_half(records);
  const auto is_cut = [](const Record& record) { return record.size() > 1; };
  if (2 * std::ranges::count_if(rows, is_cut) < std::ssize(rows)) return 0;
  const auto has_quote = [](const std::string& cell) {
    return cell.find('"') != std::string::npos;
  };
  const std::int64_t usual = usual_size(records);
  std::int64_t total = 0;
  for (const Record& record : records) {
    if (record.size() == usual) total += std::ranges::any_of(record.cells, has_quote) ? 1 : 2;
  }
  return total;
}

// A header shows itself by words above numbers, and by words that do not come again below it.
class HeaderSearch {
 public:
  HeaderSearch(Records records, std::int64_t width) : records_(records), width_(width) {
    for (std::int64_t column = 0; column < width; ++column) {
      std::int64_t numbers = 0;
      std::int64_t words = 0;
      for (const Record& record : later_half(records)) {
        const Spelling spelling = spelling_at(record, column);
        numbers += is_number(spelling);
        words += spelling == Spelling::word;
      }
      (numbers > 0 && numbers >= words ? numeric_ : textual_).push_back(column);
    }
  }

  const Record* find(const std::string& file, bool is_promised,
                     const std::vector<std::string>* known_names) const {
    const Record* best = numeric_.empty() ? &*first_untitled() : best_above_numbers();
    if (is_promised) return best != nullptr ? best : &*first_untitled();
    if (best == nullptr || best->size() < width_) return nullptr;
    if (numeric_.empty()) {
      const bool is_header = known_names ? has_any(*best, *known_names) : sounds_like_names(*best);
      return is_header ? best : nullptr;
    }
    if (is_numbering(*best) || (words(*best) > numbers(*best) && sounds_like_names(*best)))
      return best;
    const auto is_word = [&](std::int64_t at) { return spelling_at(*best, at) == Spelling::word; };
    const std::int64_t column = *std::ranges::find_if(numeric_, is_word);
    fail(
        "{}:{}: this looks like a row of data, but has {} above the numbers of column {}; correct "
        "it, or pass --header yes or --header no",
        file, best->line, quote(best->cells[column]), column + 1);
  }

  Records::iterator first_untitled() const {
    return std::find_if_not(records_.begin(), records_.end() - 1,
                            [&](const Record& record) { return is_title(record); });
  }

  // As below a header: "mm, mm, kg".
  bool is_units(const Record& record) const {
    return numeric_.size() >= 2 && words(record) > 0 && numbers(record) == 0 &&
           recurring(record) == 0;
  }

 private:
  static Spelling spelling_at(const Record& record, std::int64_t column) {
    return column < record.size() ? spelling_of(record.cells[column]) : Spelling::missing;
  }

  // These count within the numeric columns.
  std::int64_t words(const Record& record) const {
    return std::ranges::count_if(
        numeric_, [&](std::int64_t at) { return spelling_at(record, at) == Spelling::word; });
  }
  std::int64_t numbers(const Record& record) const {
    return std::ranges::count_if(
        numeric_, [&](std::int64_t at) { return is_number(spelling_at(record, at)); });
  }
  std::vector<double> values(const Record& record) const {
    std::vector<double> found;
    for (const std::int64_t column : numeric_) {
      if (column >= record.size()) break;
      std::optional<double> value = parse_number(record.cells[column], ',');
      if (!value) value = parse_number(record.cells[column], '.');
      if (value) found.push_back(*value);
    }
    return found;
  }

  bool is_title(const Record& record) const {
    const std::string& first = record.cells.front();
    if (record.size() != width_ && first.starts_with('#')) return true;
    return width_ > 1 && record.filled() == 1 && spelling_of(first) == Spelling::word;
  }

  // Names that are numbers: years, or the 0, 1, 2... of a data frame whose columns have none.
  bool is_numbering(const Record& record) const {
    const auto counts_up = [](const std::vector<double>& row) {
      const auto jumps = [](double a, double b) { return b != a + 1; };
      return row.size() >= 2 && std::ranges::adjacent_find(row, jumps) == row.end();
    };
    if (&record == &records_.back()) return false;
    const std::vector<double> names = values(record);
    const std::vector<double> next = values(*(&record + 1));
    if (!counts_up(names) || counts_up(next)) return false;
    const auto has_fraction = [](double value) { return value != std::floor(value); };
    const bool has_name =
        words(record) > 0 || (!textual_.empty() && records_.size() >= 5 && recurring(record) == 0);
    const bool is_long = names.size() >= 4;
    if (names.front() >= 1900 && names.back() <= 2100) return is_long || has_name;
    if (has_name) return names.front() == 0 || (is_long && names.front() == 1);
    return names.front() == 0 &&
           (is_long || (names.size() == 3 && std::ranges::all_of(next, has_fraction)));
  }

  // Whether its word comes again below, in a row that is no copy of it.
  bool recurs(const Record& record, std::int64_t column) const {
    if (column >= record.size() || is_missing(record.cells[column])) return false;
    return std::any_of(&record + 1, records_.data() + records_.size(), [&](const Record& other) {
      return column < other.size() && other.cells[column] == record.cells[column] &&
             other.cells != record.cells;
    });
  }
  std::int64_t recurring(const Record& record) const {
    return std::ranges::count_if(textual_, [&](std::int64_t at) { return recurs(record, at); });
  }

  // A name may be one of its column's values, as `spam` is. So the cells vote: for a header those
  // that are unlike the rows below, and against it those that are like them.
  bool sounds_like_names(const Record& record) const {
    const Record& typical = later_half(records_).front();
    const auto is_new = [&](std::int64_t at) {
      return spelling_at(record, at) == Spelling::word && !recurs(record, at) &&
             recurs(typical, at);
    };
    // Among a few rows, any word may be new.
    const std::int64_t new_words =
        records_.size() >= 8 ? std::ranges::count_if(textual_, is_new) : 0;
    return recurring(record) == 0 ||
           words(record) + new_words >= recurring(record) + 2 * numbers(record);
  }

  static bool has_any(const Record& record, const std::vector<std::string>& names) {
    std::set<std::string> keys;
    for (const std::string& name : names) keys.insert(name_key(name));
    keys.erase("");
    return std::ranges::any_of(record.cells,
                               [&](const auto& cell) { return keys.contains(name_key(cell)); });
  }

  // Of the records above the first row of numbers, the first that names nearly every column.
  const Record* best_above_numbers() const {
    const Record* best = nullptr;
    std::int64_t most_names = 0;
    for (const Record& record : records_) {
      if (record.size() < width_ || is_title(record)) continue;
      if (best == nullptr && is_numbering(record)) return &record;
      if (words(record) == 0) {
        if (2 * numbers(record) > std::ssize(numeric_)) break;
        continue;
      }
      std::set<std::string> names(record.cells.begin(), record.cells.end());
      names.erase("");
      const std::int64_t count = std::min(std::ssize(names), std::max<std::int64_t>(width_ - 1, 1));
      if (count > most_names) best = &record;
      most_names = std::max(most_names, count);
    }
    return best;
  }

  Records records_;
  std::int64_t width_;
  std::vector<std::int64_t> numeric_, textual_;  // columns
};

}  // namespace

std::vector<Record> records_of(std::span<const Line> lines, char separator) {
  std::vector<Record> records;
  RecordParser parser(separator);
  for (const auto& [number, text] : lines) {
    const RecordParser::State state = parser.take(text, number);
    if (state == RecordParser::State::broken) break;
    if (state == RecordParser::State::complete && !parser.record().is_blank()) {
      records.push_back(parser.record());
    }
  }
  return records;
}

char find_separator(std::span<const Line> lines) {
  // In a tie the comma loses, since it may be a decimal mark.
  char best = ',';
  std::int64_t best_merit = 0;
  for (const char separator : {'\t', ';', '|', ','}) {
    const std::int64_t its_merit = merit(records_of(lines, separator));
    if (its_merit > best_merit) best = separator;
    best_merit = std::max(best_merit, its_merit);
  }
  return best_merit == 0 && merit(records_of(lines, ' ')) > 0 ? ' ' : best;
}

Layout find_layout(const std::string& file, Records records, std::optional<bool> has_header,
                   const std::vector<std::string>* known_names) {
  Layout layout{.width = usual_size(records)};
  layout.usual = &*std::ranges::find(records, layout.width, &Record::size);
  const auto reaches_last_column = [&](const Record& record) {
    return record.size() >= layout.width && !record.cells[layout.width - 1].empty();
  };
  while (layout.width > 1 && std::ranges::none_of(records, reaches_last_column)) --layout.width;

  const HeaderSearch search(records, layout.width);
  if (has_header != false) layout.header = search.find(file, has_header == true, known_names);
  if (layout.header == nullptr) {
    layout.first_line = search.first_untitled()->line;
    return layout;
  }
  const bool has_units = layout.header != &records.back() && search.is_units(layout.header[1]);
  layout.first_line = layout.header[has_units ? 1 : 0].line + 1;
  return layout;
}

}  // namespace reel::table
