#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "reel/core/fail.h"
#include "reel/data/hold_out.h"
#include "reel/data/survey.h"
#include "reel/io/text.h"

namespace reel {
namespace {

using Rows = std::vector<std::int64_t>;

// The rows of one class, and how many of them are to be drawn.
struct Stratum {
  std::int64_t rows = 0;
  std::int64_t drawn = 0;
};
using Strata = std::map<std::int64_t, Stratum>;

Strata strata_of(const Dataset& data) {
  Strata strata;
  for (std::int64_t row = 0; row < data.size(); ++row)
    ++strata[data.class_of(row).value_or(0)].rows;
  return strata;
}

std::int64_t rows_for(double ratio, std::int64_t rows) {
  return ratio > 0 ? std::max<std::int64_t>(std::llround(ratio * double(rows)), 1) : 0;
}

// Each class gets its share rounded down, and the largest remainders get a row more.
void share_out(Strata& strata, std::int64_t wanted, double ratio) {
  std::multimap<double, Stratum*, std::greater<>> by_remainder;  // ties stay in order
  std::int64_t given = 0;
  for (auto& [label, stratum] : strata) {
    const double share = ratio * static_cast<double>(stratum.rows);
    stratum.drawn = std::min(static_cast<std::int64_t>(share), stratum.rows - 1);
    given += stratum.drawn;
    const bool has_room = stratum.drawn + 1 < stratum.rows;
    if (has_room) by_remainder.emplace(share - std::floor(share), &stratum);
  }
  for (const auto& [remainder, stratum] : by_remainder) {
    if (given >= wanted) break;
    ++stratum->drawn;
    ++given;
  }
}

// Selection sampling: a row is drawn with the chance that its class's rest leaves it.
std::vector<bool> draw_single_rows(const Dataset& data, double ratio, RandomSequence random) {
  Strata strata = strata_of(data);
  share_out(strata, rows_for(ratio, data.size()), ratio);
  std::vector<bool> drawn(data.size());
  for (std::int64_t row = 0; row < data.size(); ++row) {
    Stratum& rest = strata[data.class_of(row).value_or(0)];
    drawn[row] = random.below(rest.rows--) < rest.drawn;
    if (drawn[row]) --rest.drawn;
  }
  return drawn;
}

// Class by class, groups come in random order, and are drawn if that brings the count nearer to
// the share. A group counts for the class of its first row.
std::vector<bool> draw_groups(const Dataset& data, const Rows& first, double ratio,
                              RandomSequence random) {
  const auto class_of = [&](std::int64_t row) { return data.class_of(row).value_or(0); };
  Rows order = random.permutation(data.size());
  Rows sizes(data.size());
  Rows next(data.size(), -1);  // in its group
  for (std::int64_t row = 0; row < data.size(); ++row) {
    if (sizes[first[row]]++ > 0) next[row] = std::exchange(next[first[row]], row);
  }
  std::map<std::int64_t, Rows> groups_of_class;
  for (const std::int64_t row : order) {
    if (first[row] == row) groups_of_class[class_of(row)].push_back(row);
  }

  Strata strata = strata_of(data);
  std::vector<bool> drawn(data.size());
  const auto mark = [&](std::int64_t group, bool is_drawn) {
    bool all_classes_remain = true;
    for (std::int64_t row = group; row >= 0; row = next[row]) {
      drawn[row] = is_drawn;
      Stratum& stratum = strata[class_of(row)];
      stratum.drawn += is_drawn ? 1 : -1;
      all_classes_remain = all_classes_remain && stratum.drawn < stratum.rows;
    }
    return all_classes_remain;
  };
  std::int64_t taken = 0;
  const auto try_to_draw = [&](std::int64_t group) {
    if (mark(group, true)) {
      taken += sizes[group];
    } else {
      mark(group, false);
    }
  };

  // One outsize group, such as all the blank rows, would be most of the score.
  std::erase_if(order, [&](std::int64_t row) { return first[row] != row; });
  const double largest = std::max(ratio / 2, 20 / double(order.size())) * double(data.size());
  double wanted = 0;  // what one class falls short by, the next makes up
  for (const auto& [label, groups] : groups_of_class) {
    for (const std::int64_t group : groups) wanted += ratio * double(sizes[group]);
    for (const std::int64_t group : groups) {
      const auto size = static_cast<double>(sizes[group]);
      if (size <= largest && double(taken) + size / 2 < wanted) try_to_draw(group);
    }
  }
  std::multimap<std::int64_t, std::int64_t> by_size;
  for (std::size_t i = 0; taken == 0 && i < order.size(); ++i)
    by_size.emplace(sizes[order[i]], order[i]);
  for (const auto& [size, group] : by_size) {
    if (taken == 0) try_to_draw(group);
  }
  return drawn;
}

Rows first_rows_of(std::span<const std::int64_t> groups) {
  return first_places(std::vector<std::uint64_t>(groups.begin(), groups.end()));
}

template <class T>
std::vector<T> pick(std::span<const T> values, const Rows& places) {
  std::vector<T> picked;
  if (values.empty()) return picked;
  picked.reserve(places.size());
  for (const std::int64_t place : places) picked.push_back(values[place]);
  return picked;
}

template <class Test>
Rows rows_where(std::int64_t count, const Test& test) {
  Rows rows;
  for (std::int64_t row = 0; row < count; ++row) {
    if (test(row)) rows.push_back(row);
  }
  return rows;
}

// A group is as spoilt as its first row, or as a tenth of its rows: fewer may be false alarms.
void spread_over_groups(std::vector<Use>& uses, std::span<const std::int64_t> groups) {
  const Rows first = first_rows_of(groups);
  const std::vector<Use> own = uses;
  for (const Use use : {Use::validation, Use::training}) {
    Rows votes(first.size());
    for (std::size_t row = 0; row < first.size(); ++row)
      votes[first[row]] += own[row] >= use ? 9 : -1;
    for (std::size_t row = 0; row < first.size(); ++row) {
      if (votes[row] > 0) uses[row] = std::max(uses[row], use);
    }
  }
  for (std::size_t row = 0; row < first.size(); ++row) uses[row] = uses[first[row]];
}

// Each fold is drawn from the rows that the earlier ones have left, and the last takes the rest.
Rows draw_fold(const Dataset& rows, Rows left, std::span<const std::int64_t> groups, Shares shares,
               std::uint64_t seed) {
  for (std::int64_t fold = 0; fold + 1 < shares.folds && !left.empty(); ++fold) {
    const RowSplit split =
        draw_rows(Subset(rows, left), pick(groups, left), 1 / double(shares.folds - fold),
                  (RandomStream(seed) / fold).key());
    if (fold == shares.fold) return pick<std::int64_t>(left, split.test);
    left = pick<std::int64_t>(left, split.train);
  }
  return left;
}

void check(double ratio, std::string_view name) {
  if (ratio >= 0 && ratio < 1) return;
  fail("the {} ratio must be 0 or more and below 1, got {}", name, ratio);
}

}  // namespace

RowSplit draw_rows(const Dataset& data, std::span<const std::int64_t> groups, double ratio,
                   std::uint64_t seed) {
  const Rows first = first_rows_of(groups);
  const auto is_joined = [&](std::int64_t row) { return first[row] != row; };
  const RandomSequence random(RandomStream(seed) / "split");
  const std::vector<bool> drawn = ratio == 0 || rows_where(std::ssize(first), is_joined).empty()
                                      ? draw_single_rows(data, ratio, random)
                                      : draw_groups(data, first, ratio, random);
  RowSplit split;
  split.test.reserve(std::ranges::count(drawn, true));
  split.train.reserve(drawn.size() - split.test.capacity());
  for (std::int64_t row = 0; row < data.size(); ++row) {
    (drawn[row] ? split.test : split.train).push_back(row);
  }
  return split;
}

Rows groups_of(const Dataset& data) {
  if (data.size() == 0) return {};
  if (!data.group_of(0)) return originals(data, survey(data).hashes);
  Rows groups(data.size());
  for (std::int64_t row = 0; row < data.size(); ++row) groups[row] = data.group_of(row).value_or(0);
  return first_rows_of(groups);
}

RowSplit split_rows(const Dataset& data, double test_ratio, std::uint64_t seed) {
  check(test_ratio, "test");
  return draw_rows(data, test_ratio > 0 ? groups_of(data) : Rows(), test_ratio, seed);
}

// A union-find, in which each row points to an earlier one.
Rows joined_groups(Rows groups, std::span<const std::int64_t> more) {
  const auto root = [&](std::int64_t row) {
    while (groups[row] != row) row = groups[row] = groups[groups[row]];
    return row;
  };
  for (std::int64_t row = 0; row < std::ssize(more); ++row) {
    const std::int64_t one = root(row);
    const std::int64_t other = root(more[row]);
    groups[std::max(one, other)] = std::min(one, other);
  }
  for (std::int64_t& group : groups) group = groups[group];
  return groups;
}

std::vector<Use> assign_rows(const Dataset& rows, std::span<const std::int64_t> groups,
                             std::vector<Use> earlier, Shares shares, std::uint64_t seed,
                             TrainingData& data) {
  const std::int64_t count = rows.size();
  earlier.resize(count);
  spread_over_groups(earlier, groups);
  const std::int64_t trained = std::ranges::count(earlier, Use::training);
  data.is_known = 10 * trained > count;  // more than the record would mistake
  const double asked = shares.test + shares.validation;
  const double available =
      asked > 0 ? std::min((1 - double(trained) / double(count)) / asked, 1.0) : 0;

  std::vector<Use> uses(count, Use::training);
  const auto hold_out = [&](Use use, Use most_spoilt, double share, std::uint64_t its_seed) {
    if (share == 0) return false;
    Rows drawn = rows_where(count, [&](std::int64_t row) {
      return uses[row] == Use::training && earlier[row] <= most_spoilt;
    });
    // Groups make a part a little larger or smaller than its share, and it is to be kept whole.
    const double ratio = share * (double(count) / double(std::max<std::size_t>(drawn.size(), 1)));
    if (ratio < (data.is_known ? 0.9 : 1)) {
      drawn = pick<std::int64_t>(
          drawn, draw_rows(Subset(rows, drawn), pick(groups, drawn), ratio, its_seed).test);
    } else if (trained == 0 || most_spoilt == Use::training) {
      return false;  // these are all that is left to train on
    }
    for (const std::int64_t row : drawn) uses[row] = use;
    return !drawn.empty();
  };
  auto& [notes, warnings] = data.report;
  if (shares.folds > 0) {
    const Rows unseen =
        rows_where(count, [&](std::int64_t row) { return earlier[row] == Use::none; });
    const Rows fold = draw_fold(rows, unseen, groups, shares, seed);
    if (fold.empty() || std::ssize(fold) == count) {
      fail("there are too few rows or groups for {} folds, or an earlier model has seen them",
           shares.folds);
    }
    for (const std::int64_t row : fold) uses[row] = Use::none;
  } else if (!hold_out(Use::none, Use::none, shares.test * available, seed) && shares.test > 0) {
    warnings.push_back(
        fmt::format("no test rows are held out, since {}; to measure the model, give --test-data",
                    data.is_known ? "the earlier model has seen all rows"
                                  : "each class needs all of its rows"));
  }
  seed = (RandomStream(seed) / "validation").key();
  if (!hold_out(Use::validation, Use::validation, shares.validation * available, seed) &&
      hold_out(Use::validation, Use::training, shares.validation, seed)) {
    warnings.emplace_back(
        "the earlier model was trained on the validation rows, as no others are left, so their "
        "scores flatter; give --validation-data");
  } else if (asked > 0 && data.is_known) {
    notes.emplace_back("only rows that the earlier model was not trained on are held out");
  }

  const Rows first = first_rows_of(groups);
  const Rows joined = rows_where(std::ssize(first), [&](auto row) { return first[row] != row; });
  if (asked > 0 && !joined.empty()) {
    notes.push_back(fmt::format("copies and groups stay together: {} form {}",
                                count_of(count, "row"),
                                count_of(count - std::ssize(joined), "group")));
  }
  return uses;
}

void take_parts(TrainingData& data, const std::shared_ptr<const Dataset>& all,
                std::span<const std::int64_t> rows, std::span<const std::int64_t> groups,
                std::span<const Use> uses) {
  const auto part = [&](Use use) -> std::shared_ptr<const Dataset> {
    Rows places = rows_where(std::ssize(uses), [&](std::int64_t at) { return uses[at] == use; });
    if (places.empty()) return nullptr;
    Rows its_groups = use == Use::training ? pick(groups, places) : Rows();
    return std::make_shared<Subset>(all, rows.empty() ? std::move(places) : pick(rows, places),
                                    std::move(its_groups));
  };
  data.train = part(Use::training);
  data.validation = part(Use::validation);
  data.test = part(Use::none);
}

std::int64_t held_out_rows(const TrainingData& data) {
  return (data.test ? data.test->size() : 0) + (data.validation ? data.validation->size() : 0);
}

void limit_rows(TrainingData& data, const DataOptions& options) {
  const std::int64_t most = options.most_rows;
  if (most < 0) fail("open_data: most_rows must be 0 or more, got {}", most);
  const std::int64_t all = data.train->size() + held_out_rows(data);
  if (most == 0 || all <= most) return;

  const std::uint64_t seed = (RandomStream(options.seed) / "most_rows").key();
  const auto shrink = [&](std::shared_ptr<const Dataset>& part, std::int64_t rows) {
    const double left_out = 1 - double(std::max<std::int64_t>(rows, 1)) / double(part->size());
    part =
        std::make_shared<Subset>(part, draw_rows(*part, {}, std::max(left_out, 0.0), seed).train);
  };
  std::int64_t rest = most;
  for (std::shared_ptr<const Dataset>* part : {&data.test, &data.validation}) {
    if (!*part) continue;
    const std::int64_t rows = std::llround(double(most) * double((*part)->size()) / double(all));
    shrink(*part, rows);
    rest -= rows;
  }
  shrink(data.train, rest);
  data.report.notes.push_back(
      fmt::format("using {} of the {} rows", data.train->size() + held_out_rows(data), all));
}

Shares shares_for(const DataOptions& options, bool has_test_set) {
  Shares shares{options.test_data.empty()
                    ? options.test_ratio.value_or(has_test_set ? 0 : default_test_ratio)
                    : 0,
                options.validation_data.empty() ? options.validation_ratio : 0};
  if (options.folds != 0) {
    if (options.folds < 2 || options.fold < 0 || options.fold >= options.folds) {
      fail("there is no fold {} of {}; they count from 0, and are 2 or more", options.fold,
           options.folds);
    }
    if (!options.test_data.empty())
      fail("cross-validation draws its own test rows; give no test data");
    shares = {1 / double(options.folds), shares.validation, options.folds, options.fold};
  }
  check(shares.test, "test");
  check(shares.validation, "validation");
  if (shares.test + shares.validation >= 1) {
    fail("a test ratio of {} and a validation ratio of {} leave no rows to train on", shares.test,
         shares.validation);
  }
  return shares;
}

std::string_view earlier_record(const DataOptions& options) {
  if (!options.init) return {};
  const auto record = options.init->preprocessing.find(seen_key);
  return record == options.init->preprocessing.end() ? std::string_view() : record->second;
}

std::vector<Use> earlier_uses(const Dataset& rows, std::span<const std::uint64_t> hashes,
                              const DataOptions& options, bool has_test_set) {
  if (!options.init || !options.init->split_seed) return uses_in(earlier_record(options), hashes);
  const double ratio = shares_for({.test_ratio = options.init->test_ratio}, has_test_set).test;
  std::vector<Use> uses(rows.size(), Use::training);
  for (const std::int64_t row : draw_rows(rows, {}, ratio, *options.init->split_seed).test) {
    uses[row] = Use::none;
  }
  return uses;
}

}  // namespace reel
