#include "reel/data/dataset.h"

#include <numeric>

#include "reel/core/context.h"
#include "reel/core/fail.h"
#include "reel/core/layout.h"
#include "reel/data/batches.h"
#include "reel/data/fingerprint.h"
#include "reel/io/pack.h"

namespace reel {
namespace {

constexpr std::int64_t most_fingerprinted_bytes = 64 << 20;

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
  Batch result = empty_batch(std::ssize(rows), Device::cpu());
  read(result, rows);
  return result;
}

void Dataset::read(const Batch& batch, std::span<const std::int64_t> rows,
                   std::span<const RandomStream> streams) const {
  for_each_tensor(batch, [&](const Tensor& tensor) {
    if (tensor.size(0) != std::ssize(rows) || tensor.device() != Device::cpu()) {
      fail("read: expected a batch of {} rows on the cpu, got {} on {}", rows.size(),
           to_string(tensor.shape()), to_string(tensor.device()));
    }
  });
  const std::int64_t count = size();
  for (const std::int64_t row : rows) {
    if (row < 0 || row >= count) fail("batch: there is no row {} among {} rows", row, count);
  }
  if (streams.empty()) {
    fill(batch, rows);
  } else if (streams.size() == rows.size()) {
    fill_augmented(batch, rows, streams);
  } else {
    fail("read: expected a random stream for each of {} rows, got {}", rows.size(), streams.size());
  }
}

std::uint64_t Dataset::fingerprint() const {
  const Context scratch({.threads = 1});  // leaves the caller's peak and limit alone
  Fingerprint hash;
  hash.add(size());
  for_each_tensor(batch_layout(*this), [&](const Tensor& tensor) {
    hash.add(to_string(tensor.shape()));
    hash.add(to_string(tensor.dtype()));
  });
  for (std::int64_t row = 0; row < size(); ++row) {
    const std::optional<std::int64_t> label = class_of(row);
    if (!label) break;
    hash.add(*label);
  }
  const auto add_rows = [&](std::int64_t begin, std::int64_t end) {
    std::vector<std::int64_t> rows(end - begin);
    std::iota(rows.begin(), rows.end(), begin);
    const Batch run = packed_batch(*this, end - begin, Device::cpu());
    read(run, rows);
    for_each_tensor(run, [&](const Tensor& tensor) {
      hash.add_bytes(std::span(static_cast<const char*>(tensor.raw_data()), bytes_of(tensor)));
    });
  };
  sample_runs(size(), row_bytes(*this), most_fingerprinted_bytes, add_rows);
  return hash.value();
}

TensorDataset::TensorDataset(const Batch& rows) {
  const Tensor& x = rows.x;
  if (!x.defined()) fail("TensorDataset: x is undefined");
  if (x.dim() == 0) fail("TensorDataset: x needs a first dimension that counts rows");
  for (const Tensor& other : rows.tensors()) {
    if (other.dim() > 0 && other.size(0) == x.size(0)) continue;
    fail("TensorDataset: all need the same number of rows in their first dimension, got {} and {}",
         to_string(x.shape()), to_string(other.shape()));
  }
  rows_ = rows.to(Device::cpu());
}

Batch TensorDataset::empty_batch(std::int64_t count, Device device) const {
  return rows_.map([&](const Tensor& like) { return empty_rows(like, count, device); });
}

std::optional<std::int64_t> TensorDataset::class_of(std::int64_t row) const {
  if (rows_.y.dim() != 1 || rows_.y.dtype() != DType::int64) return {};
  if (row < 0 || row >= size()) fail("class_of: there is no row {} among {} rows", row, size());
  return rows_.y.data<std::int64_t>()[row * rows_.y.stride(0)];
}

void TensorDataset::fill(const Batch& batch, std::span<const std::int64_t> rows) const {
  for_each_pair(rows_, batch, [&](const Tensor& from, const Tensor& to) {
    pack_rows(from.permute(batch_order(from)), rows, to.raw_data());
  });
}

}  // namespace reel
