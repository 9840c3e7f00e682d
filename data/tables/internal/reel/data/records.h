#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace reel::table {

/// A row as it stands in the file, with its cells unquoted and trimmed.
struct Record {
  std::int64_t line = 0;  ///< where it starts
  std::vector<std::string> cells;

  std::int64_t size() const { return std::ssize(cells); }
  /// The cells that are not empty.
  std::int64_t filled() const;
  /// A row without content, a comment, or the code fence that a copy from Markdown brings along.
  bool is_blank() const;
};

/// Puts lines together to records: a quoted cell may hold line breaks.
class RecordParser {
 public:
  enum class State : std::uint8_t { complete, inside_quotes, broken };

  explicit RecordParser(char separator) : separator_(separator) {}

  /// After `broken`, which a quote that is never closed leads to, the parser is of no more use.
  State take(std::string_view line, std::int64_t number);
  State state() const { return state_; }
  /// The record that the last line belongs to.
  const Record& record() const { return record_; }

 private:
  std::size_t next_separator(std::string_view text) const;
  std::string_view past_blanks(std::string_view text) const;
  void take_quoted(std::string_view& line, bool began_here);

  char separator_;
  State state_ = State::complete;
  Record record_;
  std::string cell_;
  std::size_t record_bytes_ = 0;
};

}  // namespace reel::table
