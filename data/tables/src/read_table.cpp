#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reel/core/fail.h"
#include "reel/core/units.h"
#include "reel/io/line_reader.h"
#include "reel/io/text.h"

#include "cell.h"
#include "layout.h"
#include "table.h"

namespace reel::table {
namespace {

// The layout is judged by this much of the file's start.
constexpr std::size_t sample_lines = 300;
constexpr std::int64_t sample_bytes = 1 << 20;
constexpr std::size_t fewest_sample_lines = 8;

// The lines of the table: UTF-8, without byte-order marks, and not too many.
class TableLines {
 public:
  TableLines(const std::filesystem::path& path, const TableFormat& format)
      : reader_(path, format.encoding) {
    check_size(reader_.known_bytes());
    while (reader_.number() < format.skip_lines && reader_.next()) continue;
  }

  std::optional<std::string_view> next() {
    std::optional<std::string_view> line = reader_.next();
    if (!line) return line;
    line = without_bom(*line);
    if (!is_utf8(*line)) {
      fail(
          "{}:{}: the text is not in UTF-8; name its --encoding, such as windows-1252 for Excel's "
          "plain CSV",
          reader_.name(), number());
    }
    bytes_ += std::ssize(*line) + 1;
    check_size(bytes_);
    return line;
  }

  // From the first line that holds anything. Bare tabs may be a row of missing values.
  std::vector<Line> sample(bool keep_tabs) {
    std::vector<Line> lines;
    std::size_t filled = 0;
    while (filled < fewest_sample_lines || (filled < sample_lines && bytes_ < sample_bytes)) {
      const std::optional<std::string_view> line = next();
      if (!line) break;
      const bool is_blank = trim(*line).empty();
      const bool is_empty = is_blank && (!keep_tabs || line->find('\t') == std::string_view::npos);
      const bool follows_empty = lines.empty() || lines.back().text.empty();
      if (!is_empty || !follows_empty)
        lines.push_back({number(), std::string(is_empty ? "" : *line)});
      filled += !is_blank;
    }
    return lines;
  }

  std::int64_t number() const { return reader_.number(); }

 private:
  void check_size(std::int64_t bytes) const {
    if (bytes <= max_bytes) return;
    fail("{}: a table may have up to {} of text; save a larger one as .npy", reader_.name(),
         format_bytes(max_bytes));
  }

  LineReader reader_;
  std::int64_t bytes_ = 0;
};

// Excel's "sep=;" on the first line.
std::optional<char> take_declared_separator(std::vector<Line>& lines) {
  if (lines.empty()) return std::nullopt;
  const std::string text = lower_case(lines.front().text);
  if (text.size() != 5 || !text.starts_with("sep=")) return std::nullopt;
  lines.erase(lines.begin());
  return text.back();
}

void check_columns(const std::string& file, const Record& record) {
  if (record.size() <= max_columns) return;
  fail("{}:{}: a table may have up to {} columns", file, record.line, max_columns);
}

// Checks each record against the layout, and adds it to the table.
class TableBuilder {
 public:
  TableBuilder(Table& table, const Layout& layout, const std::vector<std::string>& missing,
               bool by_value, bool every_row)
      : table_(table),
        layout_(layout),
        missing_(missing),
        every_row_(every_row),
        parser_(table.separator) {
    table.columns.resize(layout.width);
    table.unmatched = missing;
    for (const std::string& word : missing)
      missing_values_.push_back(by_value ? number(word) : std::nullopt);
    if (layout.header == nullptr) return;
    expect_width(*layout.header, layout.width);
    table.names.assign(layout.header->cells.begin(), layout.header->cells.begin() + layout.width);
    // As numpy.savetxt writes a header.
    if (table.names.front().starts_with("# ")) table.names.front().erase(0, 2);
  }

  void take(std::string_view line, std::int64_t number) {
    const RecordParser::State state = parser_.take(line, number);
    if (state == RecordParser::State::broken) fail_for_quote();
    if (state != RecordParser::State::complete) return;
    const Record& record = parser_.record();
    if (!record.is_blank()) {
      take(record);
    } else if (every_row_ && record.filled() == 0 && is_among_rows(record)) {
      take_missing(record);
    }
  }

  void finish() {
    if (parser_.state() != RecordParser::State::complete) fail_for_quote();
    if (total_ && totals_ == 1 && (!every_row_ || holds_sums(*total_))) {
      skip(*total_, "a row of totals");
    } else if (total_) {
      add(*total_);
    }
  }

 private:
  static std::optional<double> number(std::string_view cell) {
    return parse_number(cell, spelling_of(cell) == Spelling::comma ? ',' : '.');
  }

  bool is_named_missing(std::string_view cell) {
    for (std::size_t i = 0; i < missing_.size(); ++i) {
      if (cell != missing_[i] && (!missing_values_[i] || number(cell) != missing_values_[i]))
        continue;
      std::erase(table_.unmatched, missing_[i]);
      return true;
    }
    return false;
  }

  static bool is_total(const Record& record) {
    const std::string& first = *std::ranges::find_if_not(record.cells, &std::string::empty);
    if (first.front() <= '9') return false;
    const std::string key = name_key(first);
    return key == "total" || key == "totals" || key == "grandtotal" || key == "sum";
  }

  // Whether a word of it stands below numbers, or a number of it is their sum.
  bool holds_sums(const Record& record) const {
    for (std::int64_t column = 0; column < std::min(layout_.width, record.size()); ++column) {
      double sum = 0;
      std::int64_t terms = 0;
      for (std::int64_t row = 0; row < table_.rows(); ++row) {
        const double term = number(table_.columns[column][row]).value_or(0);
        sum += term;
        terms += term != 0;
      }
      const std::string& cell = record.cells[column];
      if (2 * terms > table_.rows() && spelling_of(cell) == Spelling::word) return true;
      if (terms > 2 && std::abs(number(cell).value_or(0) - sum) < 1e-4 * std::abs(sum)) return true;
    }
    return false;
  }

  bool is_among_rows(const Record& record) const {
    return record.line >= layout_.first_line ||
           (layout_.header == nullptr && table_.skipped.empty() && record.size() > 1);
  }

  // An empty line is a row only in a table of one column, and there only if another follows.
  void take_missing(const Record& record) {
    if (record.cells.empty()) {
      if (layout_.width == 1) empty_lines_.push_back(record.line);
    } else if (record.size() >= layout_.width) {
      add_missing(record.line);
    }
  }

  void add_missing(std::int64_t line) {
    add_held_back();
    add({line, std::vector<std::string>(layout_.usual->size())});
  }

  void add_held_back() {
    if (total_) add(*total_);
    total_.reset();
    for (const std::int64_t line : std::exchange(empty_lines_, {})) add_missing(line);
  }

  void take(const Record& record) {
    const Record* header = layout_.header;
    if (header != nullptr && record.line == header->line) return;
    if (record.line < layout_.first_line) {
      skip(record, "which stands above the rows");
    } else if (header != nullptr && record.cells == header->cells && record.filled() > 1 &&
               spelling_of(record.cells.back()) != Spelling::plain) {
      skip(record, "the header again");
    } else {
      add_held_back();
      if (is_total(record)) {
        total_ = record;
        ++totals_;
      } else {
        add(record);
      }
    }
  }

  void add(const Record& record) {
    // Where lines end in a separator, one that lacks a cell still reaches the table's width.
    expect_width(record, record.cells.back().empty() ? layout_.usual->size() : layout_.width);
    table_.lines.push_back(record.line);
    for (std::int64_t column = 0; column < layout_.width; ++column) {
      const std::string_view cell = record.cells[column];
      table_.columns[column].push_back(is_named_missing(cell) ? "" : cell);
    }
  }

  void skip(const Record& record, std::string_view why) {
    constexpr std::size_t most_told = 5;
    if (table_.skipped.size() < most_told) {
      const std::string text = fmt::format("{}", fmt::join(record.cells, " "));
      table_.skipped.push_back(
          fmt::format("skipped line {}, {}: {}", record.line, why, quote(trim(text))));
    } else {
      table_.skipped.resize(most_told);
      table_.skipped.push_back(fmt::format("skipped more such lines, up to line {}", record.line));
    }
  }

  void expect_width(const Record& record, std::int64_t least) const {
    check_columns(table_.file, record);  // or cells past the limit would be lost
    if (record.size() >= least &&
        std::all_of(record.cells.begin() + layout_.width, record.cells.end(),
                    std::mem_fn(&std::string::empty))) {
      return;
    }
    const Record& usual = *layout_.usual;
    std::string_view remedy = "add what is missing; a cell may be empty";
    if (record.size() >= least) remedy = "a cell that holds the separator needs quotes";
    if (record.line < usual.line) remedy = "correct it, or see --skip-lines and --separator";
    fail("{}:{}: the row has {}, but line {} has {}, separated by {}; {}", table_.file, record.line,
         count_of(record.size(), "cell"), usual.line,
         record.size() == usual.size() ? layout_.width : usual.size(),
         separator_name(table_.separator), remedy);
  }

  [[noreturn]] void fail_for_quote() const {
    fail("{}:{}: a quote opens a cell and does not close it; within quotes, a quote is doubled",
         table_.file, parser_.record().line);
  }

  Table& table_;
  const Layout& layout_;
  const std::vector<std::string>& missing_;
  std::vector<std::optional<double>> missing_values_;  // so that -999 is also -999.0
  bool every_row_;
  RecordParser parser_;
  std::vector<std::int64_t> empty_lines_;
  std::optional<Record> total_;  // held back, since it is skipped if it is the last row
  std::int64_t totals_ = 0;
};

}  // namespace

Table read_table(const std::filesystem::path& path, const TableFormat& format, int version,
                 const std::vector<std::string>* known_names, bool every_row) {
  TableLines lines(path, format);
  std::vector<Line> sample = lines.sample(every_row);
  const std::optional<char> declared = take_declared_separator(sample);
  const std::optional<char> given = format.separator ? format.separator : declared;
  Table table{.file = path.string(), .separator = given ? *given : find_separator(sample)};

  const std::vector<Record> records = records_of(sample, table.separator);
  const Record nothing{.cells = {""}};
  const Layout layout = records.empty()
                            ? Layout{.width = 1, .usual = &nothing}
                            : find_layout(table.file, records, format.header, known_names);
  check_columns(table.file, *layout.usual);

  TableBuilder builder(table, layout, format.missing, version > 1, every_row);
  std::int64_t next = sample.empty() ? 0 : sample.front().number;
  for (const auto& [number, text] : sample) {
    while (every_row && next < number) builder.take("", next++);  // the sample thins them out
    builder.take(text, number);
    ++next;
  }
  while (const std::optional<std::string_view> line = lines.next()) {
    builder.take(*line, lines.number());
  }
  builder.finish();
  if (table.rows() == 0) {
    fail("{}: {}", table.file,
         table.names.empty() ? "the file is empty" : "the table has a header but no rows");
  }
  return table;
}

}  // namespace reel::table
