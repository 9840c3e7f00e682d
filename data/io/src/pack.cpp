#include "reel/io/pack.h"

#include <algorithm>

#include "reel/core/visit_dtype.h"

namespace reel {
namespace {

// Copies the dimensions from `dim` on, and returns the end of what it wrote.
template <class T>
T* pack_strided(const Tensor& tensor, int dim, const T* from, T* to) {
  const std::int64_t size = tensor.shape()[dim];
  const std::int64_t stride = tensor.strides()[dim];
  if (dim + 1 == tensor.dim()) {
    for (std::int64_t i = 0; i < size; ++i) to[i] = from[i * stride];
    return to + size;
  }
  for (std::int64_t i = 0; i < size; ++i) to = pack_strided(tensor, dim + 1, from + i * stride, to);
  return to;
}

}  // namespace

void pack(const Tensor& tensor, void* out) {
  visit_dtype(tensor.dtype(),
              [&]<class T>(T) { pack_strided(tensor, 0, tensor.data<T>(), static_cast<T*>(out)); });
}

void pack_rows(const Tensor& tensor, std::span<const std::int64_t> rows, void* out) {
  if (tensor.numel() == 0) return;
  const Tensor first_row = tensor.select(0, 0);
  const bool contiguous = first_row.is_contiguous();
  const std::int64_t row_size = first_row.numel();
  visit_dtype(tensor.dtype(), [&]<class T>(T) {
    const T* data = tensor.data<T>();
    T* to = static_cast<T*>(out);
    for (const std::int64_t row : rows) {
      const T* from = data + row * tensor.strides()[0];
      to = contiguous ? std::copy_n(from, row_size, to) : pack_strided(tensor, 1, from, to);
    }
  });
}

}  // namespace reel
