#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "reel/sweep/settings.h"

namespace reel::sweeps {

/// One variable's coordinates, laid out on the unit interval so that a uniform position is a fair
/// draw. Each whole number or listed value has a cell there. Listed numbers lie in rising order.
class Domain {
 public:
  explicit Domain(const AnySetting& variable);

  /// False for a list of words, in which no value is nearer to one than to another.
  bool is_ordered() const { return ordered_; }
  bool is_discrete() const { return range_.integer; }
  /// The ends of the coordinates.
  double low() const { return range_.low; }
  double high() const { return range_.high; }

  double position_of(double coordinate) const;
  double coordinate_at(double position) const;
  /// 0 if the domain is not discrete.
  double cell_width(double coordinate) const;
  /// Rounded to about a ten-thousandth of the range, since people read and type these numbers.
  double shortened(double coordinate) const;

 private:
  double share_of(double number) const;

  SettingRange range_;  // for a list, that of its indices
  bool ordered_ = true;
  std::vector<std::int64_t> index_by_rank_, rank_by_index_;  // for a list
  double start_, half_length_;  // on the range's scale; a whole length may overflow
};

using Space = std::span<const Domain>;

}  // namespace reel::sweeps
