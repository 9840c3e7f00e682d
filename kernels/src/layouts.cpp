#include "reel/kernels/layouts.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "reel/core/backend.h"

namespace reel::checks {
namespace {

struct Placement {
  Strides strides;
  std::int64_t offset;
  std::int64_t storage;  // in elements
};

/// The dimensions from the slowest in memory to the fastest.
Dims dims_by_stride(const Shape& shape, Layout layout) {
  Dims order;
  for (int dim = 0; dim < shape.size(); ++dim) order.push_back(dim);
  if (shape.size() < 2) return order;
  if (layout == Layout::filter && shape.size() == 4) return {2, 3, 1, 0};
  if (layout == Layout::transposed || layout == Layout::filter) {
    std::iter_swap(order.end() - 2, order.end() - 1);
  }
  if (layout == Layout::reversed) std::ranges::reverse(order);
  if (layout == Layout::channels_last)
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

Placement placement_of(const Shape& shape, Layout layout) {
  const Dims order = dims_by_stride(shape, layout);
  Placement placement = {.strides = shape, .offset = layout == Layout::misaligned ? 1 : 0};
  std::int64_t stride = layout == Layout::stepped ? 2 : 1;
  for (int i = order.size() - 1; i >= 0; --i) {
    placement.strides[order[i]] = stride;
    stride *= std::max<std::int64_t>(shape[order[i]], 1);
    if (layout == Layout::stepped) stride += 1;
    if (layout == Layout::padded && i == order.size() - 1) stride += 3;
  }
  if (layout == Layout::broadcast && !shape.empty()) placement.strides[0] = 0;
  placement.storage = shape.numel() == 0 ? 0 : placement.offset + stride;
  return placement;
}

template <class T>
void scatter(std::span<const double> values, const Shape& shape, const Placement& placement,
             const Tensor& storage) {
  // Bytes of all ones are NaN as floats, and -1 as integers.
  std::vector<std::uint8_t> bytes(placement.storage * sizeof(T), 0xFF);
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    std::int64_t offset = placement.offset;
    std::int64_t rest = i;
    for (int dim = shape.size() - 1; dim >= 0; rest /= shape[dim--]) {
      offset += rest % shape[dim] * placement.strides[dim];
    }
    const auto element = static_cast<T>(values[i]);
    std::memcpy(&bytes[offset * sizeof(T)], &element, sizeof(T));
  }
  backend_of(storage.device()).upload(storage.raw_data(), bytes.data(), std::ssize(bytes));
}

}  // namespace

std::string to_string(Layout layout) {
  constexpr std::array names{"packed",        "transposed", "padded",  "reversed", "misaligned",
                             "channels last", "filter",     "stepped", "broadcast"};
  return names.at(static_cast<int>(layout));
}

Tensor laid_out(std::span<const double> values, const Shape& shape, TensorOptions options,
                Layout layout) {
  const Placement placement = placement_of(shape, layout);
  const Tensor storage = Tensor::empty({placement.storage}, options);
  if (!options.device.is_dry_run() && placement.storage > 0) {
    if (options.dtype == DType::float32) scatter<float>(values, shape, placement, storage);
    if (options.dtype == DType::float64) scatter<double>(values, shape, placement, storage);
    if (options.dtype == DType::int64) scatter<std::int64_t>(values, shape, placement, storage);
  }
  return storage.as_strided(shape, placement.strides, placement.offset);
}

}  // namespace reel::checks
