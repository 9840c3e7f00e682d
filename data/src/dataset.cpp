#include "reel/data/dataset.h"

#include "reel/core/fail.h"
#include "reel/core/layout.h"

#include "pack.h"

namespace reel {
namespace {

// The rows outermost, and the dimensions within a row as they lie in the tensor's memory.
Dims batch_order(const Tensor& tensor) {
  Dims order = {0};
  for (const std::int64_t dim : memory_order(tensor)) {
    if (dim != 0) order.push_back(dim);
  }
  return order;
}

Tensor empty_rows(const Tensor& like, std::int64_t count, Device device) {
  Shape shape = like.shape();
  shape[0] = count;
  return empty_in_order(shape, batch_order(like), {like.dtype(), device});
}

}  // namespace

Batch Dataset::batch(std::span<const std::int64_t> rows) const {
  const std::int64_t count = size();
  for (const std::int64_t row : rows) {
    if (row < 0 || row >= count) fail("batch: there is no row {} among {} rows", row, count);
  }
  Batch result = empty_batch(std::ssize(rows), Device::cpu());
  fill(result, rows);
  return result;
}

TensorDataset::TensorDataset(const Tensor& x, const Tensor& y) {
  if (!x.defined() || !y.defined()) fail("TensorDataset: {} is undefined", x.defined() ? "y" : "x");
  if (x.dim() == 0 || y.dim() == 0 || x.size(0) != y.size(0)) {
    fail(
        "TensorDataset: x and y need the same number of rows in their first dimension, got {} "
        "and {}",
        to_string(x.shape()), to_string(y.shape()));
  }
  x_ = x.to(Device::cpu());
  y_ = y.to(Device::cpu());
}

Batch TensorDataset::empty_batch(std::int64_t count, Device device) const {
  return {empty_rows(x_, count, device), empty_rows(y_, count, device)};
}

void TensorDataset::fill(const Batch& batch, std::span<const std::int64_t> rows) const {
  pack_rows(x_.permute(batch_order(x_)), rows, batch.x.raw_data());
  pack_rows(y_.permute(batch_order(y_)), rows, batch.y.raw_data());
}

}  // namespace reel
