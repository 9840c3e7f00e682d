#include "groups.h"

#include <algorithm>
#include <numeric>

#include "reel/core/context.h"
#include "reel/data/hold_out.h"
#include "reel/data/split.h"

#include "fit_encoding.h"

namespace reel::table {
namespace {

using Rows = std::vector<std::int64_t>;

Groups groups_by_column(const Values& values, std::int64_t column, const Rows& rows) {
  const Categories found = values.categories(column);
  Groups groups{.of_row = Rows(rows.size())};
  Rows first(found.all.size(), -1);
  for (std::int64_t place = 0; place < std::ssize(rows); ++place) {
    const std::int64_t value = found.of_row[rows[place]];
    if (value >= 0 && first[value] < 0) {
      const std::string key = category_key(found.all[value].name);
      groups.hashes.push_back(hash_of(std::as_bytes(std::span(key))));
      groups.places.push_back(first[value] = place);
    }
    groups.of_row[place] = value < 0 ? place : first[value];  // a row without a value is alone
  }
  return groups;
}

// Equal for equal values.
void write_codes(const Values& values, std::int64_t column, Kind kind, const Rows& rows,
                 std::int32_t* codes) {
  if (kind != Kind::numbers) {
    const Rows indices = values.categories(column).of_row;
    for (const std::int64_t row : rows) *codes++ = static_cast<std::int32_t>(indices[row]);
    return;
  }
  const std::vector<double> numbers = values.numbers(column);
  for (const std::int64_t row : rows) {
    const double number = numbers[row] + 0.0;  // not -0
    *codes++ = static_cast<std::int32_t>(hash_of(std::as_bytes(std::span(&number, 1))));
  }
}

// Empty if there are no copies, which the first few columns mostly show.
Rows originals_among(const Values& values, const std::vector<Kind>& kinds, const Rows& rows) {
  constexpr std::int64_t few_columns = 4;
  const Context scratch({.threads = 1});
  const std::int64_t width = std::ssize(kinds) - std::ranges::count(kinds, Kind::unused);
  const Tensor codes = Tensor::empty({width, std::ssize(rows)}, {DType::int32});
  std::int64_t done = 0;
  for (std::int64_t column = 0; column < std::ssize(kinds); ++column) {
    if (kinds[column] == Kind::unused) continue;
    write_codes(values, column, kinds[column], rows, codes.select(0, done++).data<std::int32_t>());
    if (done != few_columns && done != width) continue;
    const TensorDataset samples(codes.slice(0, 0, done).permute({1, 0}));
    if (done == width) return groups_of(samples);
    const Rows first = first_places(survey(samples).hashes);
    if (std::ranges::adjacent_find(first, std::greater_equal()) == first.end()) break;
  }
  return {};
}

}  // namespace

Groups groups_among(const Values& values, const std::vector<Kind>& kinds, const Rows& rows,
                    const DataOptions& options) {
  Rows groups = options.version > 1 ? originals_among(values, kinds, rows) : Rows();
  if (groups.empty()) {
    groups.resize(rows.size());
    std::iota(groups.begin(), groups.end(), 0);
  }
  if (options.columns.group.empty()) return {groups};
  const std::int64_t column = find_one(values.table(), options.columns.group, "--group");
  Groups named = groups_by_column(values, column, rows);
  named.of_row = joined_groups(groups, named.of_row);
  return named;
}

}  // namespace reel::table
