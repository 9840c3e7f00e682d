#include "reel/data/input_columns.h"

#include <cctype>

#include "reel/core/fail.h"
#include "reel/data/input_range.h"
#include "reel/data/open_table.h"
#include "reel/io/text.h"

#include "encoding.h"

namespace reel::table {
namespace {

std::map<std::string, std::int64_t> spellings_of(const std::vector<std::string>& known) {
  Categories guesses;
  for (const std::string& name : known) {
    const std::string lower = lower_case(name);
    std::string upper = name;
    for (char& c : upper) c = char(std::toupper(static_cast<unsigned char>(c)));
    const std::string capital =
        upper.substr(0, 1) + lower.substr(std::min<std::size_t>(1, lower.size()));
    for (const std::string& guess :
         {name, lower, upper, capital, name + '.', name + ".0", category_key(name)}) {
      guesses.all.push_back({guess});
    }
  }
  std::map<std::string, std::int64_t> spellings;
  for (std::size_t i = 0; const std::int64_t index : match(guesses, known)) {
    const std::string& guess = guesses.all[i++].name;
    if (index == std::ssize(known)) continue;
    spellings[guess] = spellings[' ' + guess] = index;
  }
  return spellings;
}

}  // namespace

std::vector<InputColumn> input_columns(const Preprocessing& preprocessing) {
  const Encoding encoding = encoding_from_json(preprocessing.at(preprocessing_key));
  const std::vector<Range> ranges = stored_ranges(preprocessing);
  if (!ranges.empty() && ranges.size() != encoding.widths().size()) {
    fail("damaged preprocessing: {} ranges for {} inputs", ranges.size(), encoding.widths().size());
  }
  std::vector<InputColumn> columns;
  auto range = ranges.begin();
  for (std::int64_t i = 0; i < std::ssize(encoding.columns); ++i) {
    if (!encoding.is_input(i)) continue;
    const ColumnEncoding& own = encoding.columns[i];
    InputColumn& column = columns.emplace_back(
        InputColumn{own.name.empty() ? fmt::format("column_{}", i + 1) : own.name,
                    std::ssize(own.categories), spellings_of(own.categories), own.mean, own.scale,
                    own.marks_missing, own.kind == Kind::dates});
    for (std::int64_t code = 0; code < own.codes() && !ranges.empty(); ++code) {
      column.bounds.push_back(bounds_of(*range++));
    }
    if (own.inputs() == 0) columns.pop_back();
  }
  return columns;
}

}  // namespace reel::table
