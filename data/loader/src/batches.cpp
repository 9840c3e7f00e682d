#include "reel/data/batches.h"

#include "reel/core/fail.h"
#include "reel/core/layout.h"

namespace reel {

Batch packed_batch(const Dataset& data, std::int64_t count, Device device) {
  Batch batch = data.empty_batch(count, device);
  if (!batch.x.defined()) fail("empty_batch: x is undefined");
  for_each_tensor(batch, [&](const Tensor& tensor) {
    if (tensor.dim() == 0 || tensor.size(0) != count || tensor.device() != device) {
      fail("empty_batch: expected {} rows on {}, got shape {} on {}", count, to_string(device),
           to_string(tensor.shape()), to_string(tensor.device()));
    }
    const bool rows_outermost =
        count < 2 || tensor.numel() == 0 || tensor.stride(0) == row_elements(tensor);
    if (!is_dense(tensor) || !rows_outermost) {
      fail("empty_batch: expected no gaps and the rows outermost, got shape {} with strides {}",
           to_string(tensor.shape()), to_string(tensor.strides()));
    }
  });
  return batch;
}

Batch batch_layout(const Dataset& data) { return packed_batch(data, 0, Device::cpu()); }

std::int64_t row_elements(const Tensor& tensor) {
  Shape shape = tensor.shape();
  shape.erase(0);
  return shape.numel();
}

std::int64_t bytes_of(const Tensor& tensor) { return tensor.numel() * size_of(tensor.dtype()); }

std::int64_t row_bytes(const Dataset& data) {
  std::int64_t bytes = 0;
  for_each_tensor(batch_layout(data), [&](const Tensor& tensor) {
    bytes += row_elements(tensor) * size_of(tensor.dtype());
  });
  return bytes;
}

}  // namespace reel
