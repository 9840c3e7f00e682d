#include "records.h"

#include <algorithm>

#include "reel/io/line_reader.h"

#include "cell.h"
#include "table.h"

namespace reel::table {
namespace {

constexpr unsigned char lenient = CSV_REPALL_NL | CSV_EMPTY_IS_NULL;

}  // namespace

std::int64_t Record::filled() const { return size() - std::ranges::count(cells, std::string()); }

bool Record::is_blank() const {
  if (cells.empty()) return true;
  if (cells.front().empty()) return filled() == 0;
  return size() == 1 && (cells.front().starts_with("# ") || cells.front().starts_with("```"));
}

RecordParser::RecordParser(char separator) : separator_(separator) {
  csv_init(&parser_, lenient);
  csv_set_delim(&parser_, separator);
  csv_set_blk_size(&parser_, 1 << 16);  // by which its buffer grows
}

RecordParser::~RecordParser() { csv_free(&parser_); }

RecordParser::State RecordParser::take(std::string_view line, std::int64_t number) {
  if (state_ == State::complete) {
    record_.line = number;
    record_.cells.clear();
    record_bytes_ = 0;
  }
  // A stray quote within a line is text, as in 5" nail. But it must not swallow the next rows.
  csv_set_opts(&parser_, state_ == State::complete ? lenient : lenient | CSV_STRICT);
  state_ = State::inside_quotes;  // until libcsv reports the end of a row

  std::string with_spaces;
  if (separator_ == ' ') {
    with_spaces = line;
    std::ranges::replace(with_spaces, '\t', ' ');
    line = with_spaces;
  }
  record_bytes_ += line.size();
  const bool fits = record_bytes_ <= LineReader::max_line_bytes;
  if (!fits || !parse(line) || !parse("\n")) state_ = State::broken;
  return state_;
}

bool RecordParser::parse(std::string_view text) {
  const auto on_cell = [](void* bytes, std::size_t size, void* parser) {
    auto& self = *static_cast<RecordParser*>(parser);
    const bool between_spaces = bytes == nullptr && self.separator_ == ' ';
    if (between_spaces || self.record_.size() > max_columns) return;
    self.record_.cells.emplace_back(trim({static_cast<const char*>(bytes), size}));
  };
  const auto on_row = [](int /*end*/, void* parser) {
    static_cast<RecordParser*>(parser)->state_ = State::complete;
  };
  return csv_parse(&parser_, text.data(), text.size(), on_cell, on_row, this) == text.size();
}

}  // namespace reel::table
