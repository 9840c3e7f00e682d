#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "reel/data/dataset.h"

namespace reel {

/// Another data set, cut short or repeated to any number of rows, for measuring memory and time.
/// For a dry run, which reads nothing, the other may be empty.
class ResizedDataset final : public Dataset {
 public:
  ResizedDataset(std::shared_ptr<const Dataset> data, std::int64_t rows);

  std::int64_t size() const override { return rows_; }
  Batch empty_batch(std::int64_t count, Device device) const override;
  bool in_memory() const override { return data_->in_memory(); }
  std::unique_ptr<Dataset> packed() const override;
  void expand(const Batch& batch, const Batch& packed) const override;

 private:
  void fill(const Batch& batch, std::span<const std::int64_t> rows) const override;
  void fill_augmented(const Batch& batch, std::span<const std::int64_t> rows,
                      std::span<const RandomStream> streams) const override;

  std::shared_ptr<const Dataset> data_;
  std::int64_t rows_;
};

}  // namespace reel
