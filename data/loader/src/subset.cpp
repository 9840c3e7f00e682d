#include "reel/data/subset.h"

#include <algorithm>

#include "reel/core/fail.h"
#include "reel/data/borrow.h"
#include "reel/data/fingerprint.h"

namespace reel {
namespace {

std::vector<std::int64_t> look_up(const std::vector<std::int64_t>& table,
                                  std::span<const std::int64_t> rows) {
  std::vector<std::int64_t> found(rows.size());
  std::ranges::transform(rows, found.begin(), [&](std::int64_t row) { return table[row]; });
  return found;
}

}  // namespace

Subset::Subset(std::shared_ptr<const Dataset> whole, std::vector<std::int64_t> rows,
               std::vector<std::int64_t> groups)
    : whole_(std::move(whole)),
      rows_(std::move(rows)),
      groups_(std::move(groups)),
      source_(whole_.get()) {
  if (whole_ == nullptr) fail("Subset: the data set is null");
  if (!groups_.empty() && groups_.size() != rows_.size()) {
    fail("Subset: expected a group for each of {} rows, got {}", rows_.size(), groups_.size());
  }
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

std::optional<std::int64_t> Subset::group_of(std::int64_t row) const {
  if (row < 0 || row >= size()) fail("group_of: there is no row {} among {} rows", row, size());
  return groups_.empty() ? whole_->group_of(rows_[row]) : groups_[row];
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

}  // namespace reel
