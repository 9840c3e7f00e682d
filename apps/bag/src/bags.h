// Which rows a member draws, and which it leaves.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "reel/core/random.h"

namespace reel::bagging {

using Rows = std::vector<std::int64_t>;

inline constexpr std::int64_t most_bag_size = 1'000'000'000;

/// All that is random in a member comes from here.
RandomStream member_stream(std::uint64_t seed, std::int64_t member);

struct Bag {
  Rows drawn;
  /// Of groups that were not drawn: for the member's curves, and for the out-of-bag scores.
  Rows watched, unseen;
};

/// The cluster bootstrap: groups are drawn whole, so that none is both in a bag and out of it.
class Bags {
 public:
  /// `groups` is from groups_of, or empty if each row is alone.
  Bags(std::int64_t rows, const Rows& groups);

  bool has_groups() const { return !starts_.empty(); }
  std::string fingerprint() const;

  /// If the watched rows choose, they are not among the unseen ones.
  Bag draw(std::int64_t size, std::uint64_t seed, std::int64_t member, std::int64_t most_watched,
           bool watched_choose) const;

 private:
  void append(Rows& rows, std::int64_t group) const;

  std::int64_t groups_;
  Rows by_group_, starts_;  // group g has the rows by_group_[starts_[g]] up to starts_[g + 1]
};

}  // namespace reel::bagging
