#pragma once

#include <string>
#include <string_view>

namespace reel {

/// A user's text as a cell of a CSV file. A spreadsheet runs a cell that starts like a formula,
/// unless an apostrophe comes first; a signed number needs none, nor do signs alone.
inline std::string csv_text(std::string_view text) {
  const auto goes_on_with = [&](const char* letters) {
    return text.find_first_not_of(letters, 1) == std::string_view::npos;
  };
  const bool is_plain =
      text.find_first_of("+-") == 0 && (goes_on_with("0123456789.") || goes_on_with("+-/"));
  std::string cell = text.find_first_of("=+-@\t\r") == 0 && !is_plain ? "'" : "";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell.find_first_of(",;\"\r\n") == std::string::npos ? cell : '"' + cell + '"';
}

}  // namespace reel
