#pragma once

#include <cstdint>
#include <span>

#include "reel/core/tensor.h"

namespace reel {

/// Inputs and their targets. The first dimension of each counts rows.
struct Batch {
  Tensor x, y;
};

/// Numbered rows from which batches are made. A new kind overrides size, empty_batch and fill.
class Dataset {
 public:
  virtual ~Dataset() = default;

  virtual std::int64_t size() const = 0;

  /// Uninitialised, with the shapes, dtypes and strides of a real batch. It reads no data, so it
  /// tells a model its input shape and gives a dry run its batch.
  virtual Batch empty_batch(std::int64_t count, Device device) const = 0;

  /// These rows, on the CPU. They may repeat.
  Batch batch(std::span<const std::int64_t> rows) const;

 private:
  /// Writes all of a CPU batch that empty_batch made. The row numbers have been checked.
  virtual void fill(const Batch& batch, std::span<const std::int64_t> rows) const = 0;
};

/// Row n is x[n] and y[n]. CPU tensors are shared, others are copied to the CPU. Batches keep the
/// tensors' memory order, so images stored channels last come that way.
class TensorDataset final : public Dataset {
 public:
  TensorDataset(const Tensor& x, const Tensor& y);

  std::int64_t size() const override { return x_.size(0); }
  Batch empty_batch(std::int64_t count, Device device) const override;

 private:
  void fill(const Batch& batch, std::span<const std::int64_t> rows) const override;

  Tensor x_, y_;
};

}  // namespace reel
