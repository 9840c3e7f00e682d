// What a file's first lines tell: its separator, its width, its header and where its rows begin.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reel/data/records.h"

namespace reel::table {

struct Line {
  std::int64_t number;
  std::string text;
};

/// The records that are not blank, as far as the lines can be parsed.
std::vector<Record> records_of(std::span<const Line> lines, char separator);

/// The one that cuts most lines into the same number of cells.
char find_separator(std::span<const Line> lines);

struct Layout {
  /// Without the empty columns that a separator at the end of each line makes.
  std::int64_t width = 0;
  /// A record with the usual number of cells, those empty ones included.
  const Record* usual = nullptr;
  const Record* header = nullptr;
  /// The records before this line, but for the header, are titles, remarks or units.
  std::int64_t first_line = 0;
};

/// `records` are the file's first, at least one. `has_header` overrules what they suggest.
Layout find_layout(const std::string& file, std::span<const Record> records,
                   std::optional<bool> has_header, const std::vector<std::string>* known_names);

}  // namespace reel::table
