// A table's columns as numbers or as categories.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cell.h"
#include "table.h"

namespace reel::table {

/// How many of a column's cells have each spelling, and the first row that has it.
class Census {
 public:
  Census(const Cells& cells, std::int64_t rows);

  std::int64_t count(Spelling spelling) const { return counts_[static_cast<int>(spelling)]; }
  std::int64_t first(Spelling spelling) const { return firsts_[static_cast<int>(spelling)]; }
  std::int64_t words() const { return count(Spelling::word); }
  std::int64_t numbers() const;

 private:
  static constexpr int spellings = static_cast<int>(Spelling::either) + 1;
  std::array<std::int64_t, spellings> counts_{}, firsts_{};
};

struct Category {
  /// Its commonest spelling.
  std::string name;
  std::int64_t count = 0;
  std::int64_t first_row = 0;
  /// A spelling in another letter case, if there is one.
  std::string other_case;
};

struct Categories {
  /// Numbers by value, then words by the alphabet.
  std::vector<Category> all;
  /// For each row: an index into `all`, or -1 for a missing value.
  std::vector<std::int64_t> of_row;
};

/// What spellings of one category share: "5.0" is "5", and "Male" is "male". The shortest words
/// keep their case, since "a" and "A", or "Aa" and "AA", may well differ.
std::string category_key(std::string_view cell);
/// The same, but "high." is "high" too.
std::string loose_key(std::string_view cell);

class Values {
 public:
  /// `table` must outlive this. `version` is that of the data's rules.
  Values(const Table& table, TableFormat format, int version);

  const Table& table() const { return table_; }
  int version() const { return version_; }
  const Census& census(std::int64_t column) const { return censuses_[column]; }

  /// NaN for a missing value. A word is an error, and so is a number that can be read in two ways.
  std::vector<double> numbers(std::int64_t column) const;
  Categories categories(std::int64_t column) const;
  /// In days; NaN for what is no date. `usual` is the order if day_first() has none. Without
  /// either, nothing if the order matters.
  std::optional<std::vector<double>> dates(std::int64_t column,
                                           std::optional<bool> usual = {}) const;
  /// As the format says, or else the column's own dates. Nothing if they fit either way.
  std::optional<bool> day_first(std::int64_t column) const;

  /// The column's decimal mark: the given one, or that which its own numbers show, or the others'.
  char decimal(std::int64_t column) const;

 private:
  const Table& table_;
  TableFormat format_;
  int version_;
  std::optional<char> common_decimal_;
  std::vector<Census> censuses_;
};

}  // namespace reel::table
