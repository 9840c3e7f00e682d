#include "bags.h"

#include <algorithm>
#include <numeric>

#include "reel/bag/bagging.h"
#include "reel/core/fail.h"

namespace reel {
namespace bagging {
namespace {

// Evenly spread, since rows may be sorted by class.
Rows at_most(std::int64_t count, Rows rows) {
  const std::int64_t all = std::ssize(rows);
  if (all <= count) return rows;
  for (std::int64_t i = 0; i < count; ++i) rows[i] = rows[i * all / count];
  rows.resize(count);
  return rows;
}

}  // namespace

RandomStream member_stream(std::uint64_t seed, std::int64_t member) {
  return RandomStream(seed) / "member" / member;
}

Bags::Bags(std::int64_t rows, const Rows& groups) : groups_(rows) {
  if (std::ranges::adjacent_find(groups, std::greater_equal()) == groups.end()) return;
  by_group_.resize(rows);
  std::iota(by_group_.begin(), by_group_.end(), 0);
  std::ranges::sort(by_group_, {}, [&](std::int64_t row) { return std::pair(groups[row], row); });
  for (std::int64_t i = 0; i < rows; ++i) {
    if (groups[by_group_[i]] == by_group_[i]) starts_.push_back(i);
  }
  groups_ = std::ssize(starts_);
  starts_.push_back(rows);
}

std::string Bags::fingerprint() const {
  RandomStream hash(0);
  for (const Rows* numbers : {&by_group_, &starts_}) {
    for (const std::int64_t number : *numbers) hash = hash / number;
  }
  return fmt::format("{} with the fingerprint {:016x}", groups_, hash.key());
}

void Bags::append(Rows& rows, std::int64_t group) const {
  if (has_groups()) {
    rows.insert(rows.end(), by_group_.begin() + starts_[group],
                by_group_.begin() + starts_[group + 1]);
  } else {
    rows.push_back(group);
  }
}

Bag Bags::draw(std::int64_t size, std::uint64_t seed, std::int64_t member,
               std::int64_t most_watched, bool watched_choose) const {
  Bag bag;
  std::vector<bool> is_drawn(groups_);
  for (const std::int64_t group : bootstrap_sample(groups_, size, seed, member)) {
    if (std::ssize(bag.drawn) >= size) break;
    is_drawn[group] = true;
    append(bag.drawn, group);
  }
  bag.drawn.resize(size);

  bool is_watched = false;
  for (std::int64_t group = 0; group < groups_; ++group) {
    if (is_drawn[group]) continue;
    is_watched = watched_choose && !is_watched;
    append(is_watched ? bag.watched : bag.unseen, group);
  }
  bag.watched = at_most(most_watched, watched_choose ? bag.watched : bag.unseen);
  return bag;
}

}  // namespace bagging

std::vector<std::int64_t> bootstrap_sample(std::int64_t rows, std::int64_t bag_size,
                                           std::uint64_t seed, std::int64_t member) {
  if (rows < 1 || bag_size < 0 || bag_size > bagging::most_bag_size) {
    fail("bootstrap_sample: cannot draw {} of {} rows", bag_size, rows);
  }
  RandomSequence random(bagging::member_stream(seed, member) / "bag");
  std::vector<std::int64_t> bag(bag_size);
  for (std::int64_t& row : bag) row = random.below(rows);
  return bag;
}

}  // namespace reel
