// Drawing rows for testing and for validation.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "reel/data/seen_rows.h"
#include "reel/data/split.h"
#include "reel/data/training_data.h"

namespace reel {

/// As split_rows. `groups` has a number for each row, or is empty if each is alone.
RowSplit draw_rows(const Dataset& data, std::span<const std::int64_t> groups, double ratio,
                   std::uint64_t seed);

/// Groups in which two rows are together if either list has them so. Both name first rows.
std::vector<std::int64_t> joined_groups(std::vector<std::int64_t> groups,
                                        std::span<const std::int64_t> more);

/// The shares of the rows to hold out.
struct Shares {
  double test = 0, validation = 0;
  /// As in DataOptions.
  std::int64_t folds = 0, fold = 0;
};

/// What each row is used for, where Use::none is the test. `groups` is as for draw_rows, and
/// `earlier` is from earlier_uses. The test rows are drawn first, so they do not depend on the
/// validation rows. `data` gets the report, and is_known.
std::vector<Use> assign_rows(const Dataset& rows, std::span<const std::int64_t> groups,
                             std::vector<Use> earlier, Shares shares, std::uint64_t seed,
                             TrainingData& data);

/// Makes the parts of `data` from the rows of `all`, and their groups go with them.
void take_parts(TrainingData& data, const std::shared_ptr<const Dataset>& all,
                std::span<const std::int64_t> rows, std::span<const std::int64_t> groups,
                std::span<const Use> uses);

/// Draws DataOptions::most_rows, of which each part keeps its share.
void limit_rows(TrainingData& data, const DataOptions& options);

/// The rows of all parts but the training set.
std::int64_t held_out_rows(const TrainingData& data);

/// What the options ask for, of data that comes with a test set or without.
Shares shares_for(const DataOptions& options, bool has_test_set);

/// The record of the model that training starts from, and what that used these rows for.
std::string_view earlier_record(const DataOptions& options);
std::vector<Use> earlier_uses(const Dataset& rows, std::span<const std::uint64_t> hashes,
                              const DataOptions& options, bool has_test_set);

}  // namespace reel
