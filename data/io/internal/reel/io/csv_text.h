#pragma once

#include <string>
#include <string_view>

namespace reel {

/// A user's text as a cell of a CSV file. A spreadsheet runs a cell that starts like a formula,
/// unless an apostrophe comes first; a negative number needs none.
inline std::string csv_text(std::string_view text) {
  const bool is_negative_number =
      text.size() > 1 && text.front() == '-' &&
      text.find_first_not_of("0123456789.", 1) == std::string_view::npos;
  std::string cell = text.find_first_of("=+-@\t\r") == 0 && !is_negative_number ? "'" : "";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell.find_first_of(",;\"\r\n") == std::string::npos ? cell : '"' + cell + '"';
}

}  // namespace reel
