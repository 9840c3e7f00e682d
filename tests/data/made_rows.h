#pragma once

#include <functional>
#include <utility>

#include "reel/data/dataset.h"

namespace reel::testing {

/// A user's own data set: row n is x = [2n, 2n + 1] and y = n. Augmentation draws x[1] anew.
class MadeRows final : public Dataset {
 public:
  explicit MadeRows(std::int64_t rows, std::function<void(std::int64_t)> on_row = {})
      : rows_(rows), on_row_(std::move(on_row)) {}

  std::int64_t size() const override { return rows_; }
  Batch empty_batch(std::int64_t count, Device device) const override {
    return {Tensor::empty({count, 2}, {.device = device}),
            Tensor::empty({count}, {DType::int64, device})};
  }

 private:
  void fill(const Batch& batch, std::span<const std::int64_t> rows) const override {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (on_row_) on_row_(rows[i]);
      batch.x.data<float>()[2 * i] = static_cast<float>(2 * rows[i]);
      batch.x.data<float>()[2 * i + 1] = static_cast<float>(2 * rows[i] + 1);
      batch.y.data<std::int64_t>()[i] = rows[i];
    }
  }

  void fill_augmented(const Batch& batch, std::span<const std::int64_t> rows,
                      std::span<const RandomStream> streams) const override {
    fill(batch, rows);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      batch.x.data<float>()[2 * i + 1] = static_cast<float>(RandomSequence(streams[i]).uniform());
    }
  }

  std::int64_t rows_;
  std::function<void(std::int64_t)> on_row_;
};

}  // namespace reel::testing
