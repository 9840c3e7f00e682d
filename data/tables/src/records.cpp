#include "reel/data/records.h"

#include <algorithm>

#include "reel/io/line_reader.h"

#include "cell.h"
#include "table.h"

namespace reel::table {

std::int64_t Record::filled() const { return size() - std::ranges::count(cells, std::string()); }

bool Record::is_blank() const {
  if (cells.empty()) return true;
  if (cells.front().empty()) return filled() == 0;
  return size() == 1 && (cells.front().starts_with("# ") || cells.front().starts_with("```"));
}

std::size_t RecordParser::next_separator(std::string_view text) const {
  return std::min(separator_ == ' ' ? text.find_first_of(" \t") : text.find(separator_),
                  text.size());
}

std::string_view RecordParser::past_blanks(std::string_view text) const {
  return text.substr(
      std::min(text.find_first_not_of(separator_ == '\t' ? " " : " \t"), text.size()));
}

// From behind an opening quote to the end of the cell. A quote that closes before that, as in
// `"Heroes" remix`, is text, and ends the quoting, which would else swallow the next rows.
void RecordParser::take_quoted(std::string_view& line, bool began_here) {
  std::size_t quote = 0;
  while ((quote = line.find('"')) != std::string_view::npos) {
    cell_ += line.substr(0, quote);
    line.remove_prefix(quote + 1);
    if (!line.starts_with('"')) break;
    cell_ += '"';
    line.remove_prefix(1);
  }
  state_ = quote == std::string_view::npos ? State::inside_quotes : State::complete;
  const std::size_t end = state_ == State::complete ? next_separator(line) : line.size();
  const std::string_view rest = state_ == State::complete ? trim(line.substr(0, end)) : line;
  if (state_ == State::inside_quotes) {
    (cell_ += rest) += '\n';
  } else if (!rest.empty()) {
    if (!began_here) state_ = State::broken;
    cell_ = (rest.ends_with('"') ? "" : "\"") + cell_ + '"';
    cell_ += line.substr(0, rest.end() - line.begin() - rest.ends_with('"'));
  }
  line.remove_prefix(end);
}

RecordParser::State RecordParser::take(std::string_view line, std::int64_t number) {
  if (state_ == State::complete) {
    record_.line = number;
    record_.cells.clear();
    record_bytes_ = 0;
    if (past_blanks(line).empty()) return state_;
  }
  record_bytes_ += line.size();
  if (record_bytes_ > LineReader::max_line_bytes) return state_ = State::broken;
  for (;; line.remove_prefix(1)) {
    const bool begins = state_ == State::complete;
    if (begins) line = past_blanks(line);
    std::string_view cell = line.substr(0, next_separator(line));
    if (begins && line.empty() && separator_ == ' ') break;
    if (begins && !line.starts_with('"')) {
      line.remove_prefix(cell.size());
    } else {
      if (begins) cell_.clear();
      take_quoted(line = line.substr(begins), begins);
      if (state_ != State::complete) break;
      cell = cell_;
    }
    if (record_.size() <= max_columns) record_.cells.emplace_back(trim(cell));
    if (line.empty()) break;
  }
  return state_;
}

}  // namespace reel::table
