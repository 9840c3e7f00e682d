#include "reel/data/resized.h"

#include <utility>
#include <vector>

namespace reel {

ResizedDataset::ResizedDataset(std::shared_ptr<const Dataset> data, std::int64_t rows)
    : data_(std::move(data)), rows_(rows) {}

Batch ResizedDataset::empty_batch(std::int64_t count, Device device) const {
  return data_->empty_batch(count, device);
}

std::unique_ptr<Dataset> ResizedDataset::packed() const {
  std::shared_ptr<const Dataset> packed = data_->packed();
  return packed ? std::make_unique<ResizedDataset>(std::move(packed), rows_) : nullptr;
}

void ResizedDataset::expand(const Batch& batch, const Batch& packed) const {
  data_->expand(batch, packed);
}

void ResizedDataset::fill(const Batch& batch, std::span<const std::int64_t> rows) const {
  fill_augmented(batch, rows, {});
}

void ResizedDataset::fill_augmented(const Batch& batch, std::span<const std::int64_t> rows,
                                    std::span<const RandomStream> streams) const {
  std::vector<std::int64_t> wrapped(rows.begin(), rows.end());
  if (const std::int64_t size = data_->size(); size > 0 && size < rows_) {
    for (std::int64_t& row : wrapped) row %= size;
  }
  data_->read(batch, wrapped, streams);
}

}  // namespace reel
