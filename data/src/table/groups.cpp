#include "groups.h"

#include <algorithm>
#include <numeric>

#include "reel/core/context.h"

#include "fit_encoding.h"
#include "split/split.h"

namespace reel::table {
namespace {

using Rows = std::vector<std::int64_t>;

// For each of `rows`, the place of the first that has its value in the column.
Rows groups_by_column(const Values& values, std::int64_t column, const Rows& rows) {
  const Categories found = values.categories(column);
  std::vector<std::uint64_t> keys;
  keys.reserve(rows.size());
  for (const std::int64_t row : rows) {  // a row without a value is alone
    keys.push_back(found.of_row[row] < 0 ? found.all.size() + row : found.of_row[row]);
  }
  return first_places(keys);
}

}  // namespace

Rows groups_among(const Values& values, const std::vector<Kind>& kinds, const Rows& rows,
                  const DataOptions& options) {
  Rows groups(rows.size());
  std::iota(groups.begin(), groups.end(), 0);
  const std::int64_t width = std::ssize(kinds) - std::ranges::count(kinds, Kind::unused);
  if (options.version > 1 && width > 0) {
    const Context scratch({.threads = 1});
    const Tensor codes = Tensor::empty({width, std::ssize(rows)}, {DType::int32});
    auto* code = codes.data<std::int32_t>();
    for (std::int64_t column = 0; column < std::ssize(kinds); ++column) {
      if (kinds[column] == Kind::categories) {
        const Rows indices = values.categories(column).of_row;
        for (const std::int64_t row : rows) *code++ = static_cast<std::int32_t>(indices[row]);
      } else if (kinds[column] == Kind::numbers) {
        const std::vector<double> numbers = values.numbers(column);
        for (const std::int64_t row : rows) {
          const double number = numbers[row] + 0.0;  // not -0
          *code++ = static_cast<std::int32_t>(hash_of(std::as_bytes(std::span(&number, 1))));
        }
      }
    }
    const TensorDataset samples(codes.permute({1, 0}));
    groups = groups_of(samples);
  }
  if (options.columns.group.empty()) return groups;
  const std::int64_t column = find_one(values.table(), options.columns.group, "--group");
  return joined_groups(groups, groups_by_column(values, column, rows));
}

}  // namespace reel::table
