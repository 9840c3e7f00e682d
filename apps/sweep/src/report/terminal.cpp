#include <algorithm>

#include <fmt/format.h>

#include "reel/sweep/result.h"

#include "report/table.h"
#include "report/text.h"

namespace reel {
namespace {

using sweeps::Column;

constexpr std::int64_t line_width = 100;  // which only the optional metrics must keep to
constexpr std::int64_t longest_text = 40;
constexpr std::string_view gutter = "  ";

using Lines = std::vector<std::string>;

void pad_to_one_width(Lines& lines, bool to_the_right) {
  std::int64_t width = 0;
  for (const std::string& line : lines) width = std::max(width, columns_of(line));
  for (std::string& line : lines) {
    line.insert(to_the_right ? 0 : line.size(), width - columns_of(line), ' ');
  }
}

// The name and then the cells, all of one width, with the signs "±" below each other.
Lines lines_of(const Column& column) {
  Lines spreads;
  for (const sweeps::Cell& cell : column.cells) {
    const bool shown = column.kind == Column::Kind::objective && !cell.spread.empty();
    spreads.push_back(shown ? " ± " + cell.spread : "");
  }
  pad_to_one_width(spreads, false);
  Lines lines{abridged(column.name, longest_text)};
  for (std::size_t i = 0; i < spreads.size(); ++i) {
    lines.push_back(abridged(column.cells[i].text, longest_text) + spreads[i]);
  }
  pad_to_one_width(lines, column.numeric);
  return lines;
}

// All columns but the metrics that say nothing or find no room.
std::vector<Lines> shown_columns(const std::vector<Column>& table) {
  const auto width_of = [](const Lines& lines) {
    return columns_of(lines.front()) + std::ssize(gutter);
  };
  std::int64_t room = line_width + std::ssize(gutter);
  for (const Column& column : table) {
    if (column.kind != Column::Kind::metric) room -= width_of(lines_of(column));
  }
  std::vector<Lines> shown;
  for (const Column& column : table) {
    Lines lines = lines_of(column);
    if (column.kind == Column::Kind::metric) {
      if (column.cells.size() > 1 && !column.varies()) continue;
      room -= width_of(lines);
      if (room < 0) continue;
    }
    shown.push_back(std::move(lines));
  }
  return shown;
}

}  // namespace

std::string to_string(const SweepResult& result, std::int64_t most_rows) {
  const std::vector<Lines> columns = shown_columns(sweeps::table_of(result, most_rows));
  const std::int64_t rows = std::ssize(columns.front()) - 1;
  if (rows == 0) return sweeps::tally_of(result);

  std::string text;
  for (std::int64_t line = 0; line <= rows; ++line) {
    for (const Lines& column : columns) text.append(column[line]).append(gutter);
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  if (rows < std::ssize(result.rows)) text += fmt::format("the best {} of ", rows);
  const std::string verdict = sweeps::verdict_of(result);
  return text + sweeps::tally_of(result) + (verdict.empty() ? "" : "\n") + verdict;
}

}  // namespace reel
