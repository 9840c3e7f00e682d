// Finding a model's columns in another table.
#include <algorithm>
#include <cmath>
#include <map>

#include "reel/core/fail.h"
#include "reel/io/text.h"

#include "encoding.h"

namespace reel::table {
namespace {

// Exact names first, so that "a" and "A" may both be columns. Repeated names pair up in order.
Places places_by_name(const Encoding& encoding, const Table& table) {
  Places places(encoding.columns.size(), -1);
  std::vector<bool> taken(table.width());
  for (const bool exactly : {true, false}) {
    const auto key = [&](const std::string& name) { return exactly ? name : name_key(name); };
    std::multimap<std::string, std::int64_t> untaken;
    for (std::int64_t column = 0; column < table.width(); ++column) {
      if (!taken[column]) untaken.emplace(key(table.names[column]), column);
    }
    for (std::size_t i = 0; i < places.size(); ++i) {
      const std::string wanted = key(encoding.columns[i].name);
      const auto entry = untaken.lower_bound(wanted);
      if (places[i] >= 0 || entry == untaken.end() || entry->first != wanted) continue;
      places[i] = entry->second;
      taken[entry->second] = true;
      untaken.erase(entry);
    }
  }
  return places;
}

// Whether most of a column's values could be from the one that the model knows.
bool resembles(const ColumnEncoding& known, const Values& values, std::int64_t column) {
  constexpr double most_deviations = 4;
  std::int64_t votes = 0;
  if (known.kind == Kind::categories) {
    const Categories found = values.categories(column);
    const std::vector<std::int64_t> indices = match(found, known.categories);
    for (std::size_t i = 0; i < indices.size(); ++i) {
      votes += indices[i] < known.inputs() ? found.all[i].count : -found.all[i].count;
    }
  } else if (known.kind == Kind::numbers) {
    if (values.census(column).words() > 0) return false;
    for (const double number : values.numbers(column)) {
      if (std::isnan(number)) continue;
      votes += std::abs(number - known.mean) <= most_deviations * known.scale ? 1 : -1;
    }
  }
  return votes >= 0;
}

// The model's columns whose places hold something else.
std::vector<std::int64_t> misfits(const Encoding& encoding, const Values& values,
                                  const Places& places) {
  std::vector<std::int64_t> found;
  for (std::int64_t i = 0; i < std::ssize(places); ++i) {
    if (places[i] >= 0 && !resembles(encoding.columns[i], values, places[i])) found.push_back(i);
  }
  return found;
}

// A table may lack the target, the columns that the model does not use, or both.
std::vector<Places> layouts_of_width(const Encoding& encoding, std::int64_t width) {
  std::vector<Places> layouts;
  for (const bool has_unused : {true, false}) {
    for (const bool has_target : {true, false}) {
      Places places(encoding.columns.size(), -1);
      std::int64_t next = 0;
      for (std::int64_t i = 0; i < std::ssize(places); ++i) {
        if (encoding.is_input(i) || (i == encoding.target ? has_target : has_unused)) {
          places[i] = next++;
        }
      }
      if (next == width && std::ranges::count(layouts, places) == 0) layouts.push_back(places);
    }
  }
  return layouts;
}

// One column may be in other units, but not two that each look like the other's.
void refuse_other_order(const Encoding& encoding, const Values& values, const Places& places) {
  constexpr std::size_t most_compared = 16;
  std::vector<std::int64_t> odd = misfits(encoding, values, places);
  odd.resize(std::min(odd.size(), most_compared));
  std::vector<std::int64_t> suspects = odd;
  if (std::ranges::count(odd, encoding.target) > 0 &&
      encoding.columns[encoding.target].kind == Kind::categories) {
    suspects.insert(suspects.end(), {0, std::ssize(places) - 1});  // where else classes are put
  }
  for (const std::int64_t one : suspects) {
    for (const std::int64_t other : odd) {
      if (places[one] < 0 || !resembles(encoding.columns[other], values, places[one])) continue;
      fail(
          "{}: column {} looks like the training table's column {}, not like its column {}; "
          "without names in both tables, the columns must be in the same order",
          values.table().file, places[one] + 1, other + 1, one + 1);
    }
  }
}

Places places_by_position(const Encoding& encoding, const Values& values) {
  const Table& table = values.table();
  std::vector<Places> layouts = layouts_of_width(encoding, table.width());
  if (layouts.empty()) {
    fail(
        "{} has {}, but the model was trained on {}, the target among them; without names in "
        "both tables, they must be the same ones in the same order",
        table.file, count_of(table.width(), "column"), encoding.columns.size());
  }
  if (layouts.size() == 1) {
    refuse_other_order(encoding, values, layouts.front());
    return layouts.front();
  }

  // It lacks either the target or the one unused column.
  const auto fits = [&](const Places& places) { return misfits(encoding, values, places).empty(); };
  if (std::ranges::count_if(layouts, fits) == 1) return *std::ranges::find_if(layouts, fits);
  Places inputs = layouts.back();
  for (std::int64_t i = 0; i < std::ssize(inputs); ++i) {
    if (!encoding.is_input(i)) {
      inputs[i] = -1;
    } else if (inputs[i] != layouts.front()[i]) {
      fail(
          "{} is ambiguous: its {} columns may lack the target, or the column that the model does "
          "not use; give all {} (cells may be empty), or leave out both",
          table.file, table.width(), encoding.columns.size());
    }
  }
  return inputs;
}

}  // namespace

Places find_places(const Encoding& encoding, const Values& values, DataReport& report) {
  const Table& table = values.table();
  const bool was_named = !encoding.names().empty();
  if (!was_named || table.names.empty()) {
    if (was_named || !table.names.empty()) {
      report.notes.emplace_back("columns are taken by position, since only one table names them");
    }
    return places_by_position(encoding, values);
  }

  const Places places = places_by_name(encoding, table);
  std::vector<std::string> absent;
  for (std::int64_t i = 0; i < std::ssize(places); ++i) {
    if (places[i] < 0 && encoding.is_input(i)) absent.push_back(encoding.columns[i].name);
  }
  if (!absent.empty()) {
    fail("{} lacks {} that the model needs: {}; it has {}", table.file,
         count_of(std::ssize(absent), "column"), list_of(absent, 10), list_of(table.names, 10));
  }
  return places;
}

}  // namespace reel::table
