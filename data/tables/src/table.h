// A CSV or TSV file as columns of text.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "reel/data/table_options.h"

namespace reel::table {

inline constexpr std::int64_t max_columns = 100'000;
/// Of text, once it is unpacked.
inline constexpr std::int64_t max_bytes = std::int64_t{2} << 30;

/// The cells of one column, end to end.
class Cells {
 public:
  std::string_view operator[](std::int64_t row) const {
    return std::string_view(text_).substr(starts_[row], starts_[row + 1] - starts_[row]);
  }
  void push_back(std::string_view cell) {
    text_ += cell;
    starts_.push_back(static_cast<std::uint32_t>(text_.size()));
  }

 private:
  std::string text_;
  std::vector<std::uint32_t> starts_{0};
};

struct Table {
  std::string file;
  char separator = ',';
  /// Empty without a header.
  std::vector<std::string> names;
  /// What the format calls missing is empty here.
  std::vector<Cells> columns;
  /// Where each row starts.
  std::vector<std::int64_t> lines;
  /// Says which lines were passed over, and why.
  std::vector<std::string> skipped;
  /// The format's words for a missing value that no cell has.
  std::vector<std::string> unmatched;

  std::int64_t rows() const { return std::ssize(lines); }
  std::int64_t width() const { return std::ssize(columns); }

  // For messages.

  /// "column 'age'", or "column 3" if it has no name
  std::string title(std::int64_t column) const;
  /// The same for a flag: "'age'" or "3"
  std::string argument(std::int64_t column) const;
  /// "people.csv:17: column 'age'"
  std::string place(std::int64_t row, std::int64_t column) const;
  /// "people.csv: 344 rows of 8 columns, separated by commas, with a header"
  std::string summary() const;

  /// The columns that an entry of TableColumns stands for. `flag` is for the error.
  std::vector<std::int64_t> find(std::string_view entry, std::string_view flag) const;
};

/// Has at least one row. If a model's column names are known, they help to tell a header. With
/// `every_row`, rows of missing values are kept, and so is a last one that only sounds like totals.
Table read_table(const std::filesystem::path& path, const TableFormat& format, int version,
                 const std::vector<std::string>* known_names = nullptr, bool every_row = false);

/// "commas", "tabs"
std::string separator_name(char separator);

}  // namespace reel::table
