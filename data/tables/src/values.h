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

class Values {
 public:
  /// `table` must outlive this.
  Values(const Table& table, std::optional<char> decimal);

  const Table& table() const { return table_; }
  const Census& census(std::int64_t column) const { return censuses_[column]; }

  /// NaN for a missing value. A word is an error, and so is a number that can be read in two ways.
  std::vector<double> numbers(std::int64_t column) const;
  Categories categories(std::int64_t column) const;

  /// The column's decimal mark: the given one, or that which its own numbers show, or the others'.
  char decimal(std::int64_t column) const;

 private:
  const Table& table_;
  std::optional<char> given_decimal_, common_decimal_;
  std::vector<Census> censuses_;
};

}  // namespace reel::table
