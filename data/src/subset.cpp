#include "reel/data/subset.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "reel/core/fail.h"

#include "borrow.h"
#include "fingerprint.h"

namespace reel {
namespace {

std::vector<std::int64_t> look_up(const std::vector<std::int64_t>& table,
                                  std::span<const std::int64_t> rows) {
  std::vector<std::int64_t> found(rows.size());
  std::ranges::transform(rows, found.begin(), [&](std::int64_t row) { return table[row]; });
  return found;
}

// The rows of one class, and how many of them are for testing.
struct Stratum {
  std::int64_t rows = 0;
  std::int64_t test_rows = 0;
};
using Strata = std::map<std::int64_t, Stratum>;

// Each class gets its share rounded down, and the largest remainders get a row more.
std::int64_t share_out(Strata& strata, std::int64_t wanted, double ratio) {
  std::multimap<double, Stratum*, std::greater<>> by_remainder;  // ties stay in order
  std::int64_t given = 0;
  for (auto& [label, stratum] : strata) {
    const double share = ratio * static_cast<double>(stratum.rows);
    stratum.test_rows = std::min(static_cast<std::int64_t>(share), stratum.rows - 1);
    given += stratum.test_rows;
    const bool has_room = stratum.test_rows + 1 < stratum.rows;
    if (has_room) by_remainder.emplace(share - std::floor(share), &stratum);
  }
  for (const auto& [remainder, stratum] : by_remainder) {
    if (given >= wanted) break;
    ++stratum->test_rows;
    ++given;
  }
  return given;
}

}  // namespace

Subset::Subset(std::shared_ptr<const Dataset> whole, std::vector<std::int64_t> rows)
    : whole_(std::move(whole)), rows_(std::move(rows)), source_(whole_.get()) {
  if (whole_ == nullptr) fail("Subset: the data set is null");
  const std::int64_t count = whole_->size();
  for (const std::int64_t row : rows_) {
    if (row < 0 || row >= count) fail("Subset: there is no row {} among {} rows", row, count);
  }
  if (const auto* outer = dynamic_cast<const Subset*>(source_)) {
    source_ = outer->source_;
    source_rows_ = look_up(outer->source_rows(), rows_);
  }
}

Subset::Subset(const Dataset& whole, std::vector<std::int64_t> rows)
    : Subset(borrow(whole), std::move(rows)) {}

Batch Subset::empty_batch(std::int64_t count, Device device) const {
  return whole_->empty_batch(count, device);
}

std::unique_ptr<Dataset> Subset::packed() const {
  std::shared_ptr<const Dataset> packed = source_->packed();
  return packed ? std::make_unique<Subset>(std::move(packed), source_rows()) : nullptr;
}

void Subset::expand(const Batch& batch, const Batch& packed) const {
  source_->expand(batch, packed);
}

std::optional<std::int64_t> Subset::class_of(std::int64_t row) const {
  if (row < 0 || row >= size()) fail("class_of: there is no row {} among {} rows", row, size());
  return whole_->class_of(rows_[row]);
}

std::uint64_t Subset::fingerprint() const {
  Fingerprint hash;
  hash.add(whole_->fingerprint());
  hash.add_bytes(std::span(rows_));
  return hash.value();
}

void Subset::fill(const Batch& batch, std::span<const std::int64_t> rows) const {
  source_->read(batch, look_up(source_rows(), rows));
}

void Subset::fill_augmented(const Batch& batch, std::span<const std::int64_t> rows,
                            std::span<const RandomStream> streams) const {
  source_->read(batch, look_up(source_rows(), rows), streams);
}

RowSplit split_rows(const Dataset& data, double test_ratio, std::uint64_t seed) {
  if (std::isnan(test_ratio) || test_ratio < 0 || test_ratio >= 1) {
    fail("split_rows: the test ratio must be 0 or more and below 1, got {}", test_ratio);
  }
  const std::int64_t rows = data.size();
  Strata strata;
  const auto stratum_of = [&](std::int64_t row) -> Stratum& {
    return strata[data.class_of(row).value_or(0)];
  };
  for (std::int64_t row = 0; row < rows; ++row) ++stratum_of(row).rows;

  const std::int64_t share = std::llround(test_ratio * static_cast<double>(rows));
  const std::int64_t wanted = test_ratio > 0 ? std::max<std::int64_t>(share, 1) : 0;
  const std::int64_t test_rows = share_out(strata, wanted, test_ratio);

  // Selection sampling: a row is drawn with the chance that its class's rest leaves it.
  RowSplit split;
  split.train.reserve(rows - test_rows);
  split.test.reserve(test_rows);
  RandomSequence random(RandomStream(seed) / "split");
  for (std::int64_t row = 0; row < rows; ++row) {
    Stratum& rest = stratum_of(row);
    const bool drawn = random.below(rest.rows--) < rest.test_rows;
    if (drawn) --rest.test_rows;
    (drawn ? split.test : split.train).push_back(row);
  }
  return split;
}

}  // namespace reel
