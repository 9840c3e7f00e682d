#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "reel/data/dataset.h"

namespace reel {

/// A data set with any number of rows: another's, cut short or over and over. For a dry run, which
/// reads nothing, the other may be empty.
class StandIn final : public Dataset {
 public:
  StandIn(const Dataset& data, std::int64_t rows) : data_(data), rows_(rows) {}

  std::int64_t size() const override { return rows_; }
  Batch empty_batch(std::int64_t count, Device device) const override {
    return data_.empty_batch(count, device);
  }
  bool in_memory() const override { return data_.in_memory(); }
  std::unique_ptr<Dataset> packed() const override {
    std::shared_ptr<const Dataset> packed = data_.packed();
    if (!packed) return nullptr;
    auto result = std::make_unique<StandIn>(*packed, rows_);
    result->owned_ = std::move(packed);
    return result;
  }
  void expand(const Batch& batch, const Batch& packed) const override {
    data_.expand(batch, packed);
  }

 private:
  void fill(const Batch& batch, std::span<const std::int64_t> rows) const override {
    fill_augmented(batch, rows, {});
  }
  void fill_augmented(const Batch& batch, std::span<const std::int64_t> rows,
                      std::span<const RandomStream> streams) const override {
    std::vector<std::int64_t> wrapped(rows.begin(), rows.end());
    if (const std::int64_t size = data_.size(); size > 0 && size < rows_) {
      for (std::int64_t& row : wrapped) row %= size;
    }
    data_.read(batch, wrapped, streams);
  }

  const Dataset& data_;
  std::int64_t rows_;
  std::shared_ptr<const Dataset> owned_;  // data_, if nothing else holds it
};

}  // namespace reel
