#pragma once

#include "cuda/gemm/digits.cuh"
#include "cuda/runtime/activation.cuh"

namespace reel::kernels::gpu {

/// Where the sums of a product go, and its fused epilogue: out = activation(sums + bias), or
/// out += sums; then zero where the mask is. `data` and `mask` have under 2^31 elements.
template <class T, int Size>
struct Output {
  T* data;
  Digits starts;  // of the rows
  int rows, columns;
  const T* bias = nullptr;
  const T* mask = nullptr;
  Activation activation = Activation::none;
  bool accumulate = false;

  /// For a kernel that never has one, which is then compiled without it.
  __device__ Output without_epilogue() const {
    return {data, starts, rows, columns, nullptr, nullptr, Activation::none, accumulate};
  }

  /// Groups lie side by side, each with `columns`.
  template <int Count>
  __device__ void write(int row, int column, const Pack<T, Count>& sums, int group = 0) const {
    if (row >= rows) return;
    const unsigned start = starts.offset(starts.of(row));
#pragma unroll
    for (int first = 0; first < Count; first += Size) {
      if (column + first >= columns) return;
      Pack<T, Size> pack;
#pragma unroll
      for (int j = 0; j < Size; ++j) pack.values[j] = sums.values[first + j];
      finish(pack, start, group * columns + column + first);
    }
  }

  __device__ void finish(Pack<T, Size> z, unsigned start, unsigned channel) const {
    const unsigned at = start + channel;
    if (accumulate || bias != nullptr) {
      const Pack<T, Size> shift = load<Size>(accumulate ? data + at : bias + channel);
#pragma unroll
      for (int j = 0; j < Size; ++j) z.values[j] += shift.values[j];
    }
    visit_activation(activation, [&](auto function) {
#pragma unroll
      for (int j = 0; j < Size; ++j) z.values[j] = function(z.values[j]);
    });
    if (mask != nullptr) {
      const Pack<T, Size> kept = load<Size>(mask + at);
#pragma unroll
      for (int j = 0; j < Size; ++j) z.values[j] = kept.values[j] == 0 ? T(0) : z.values[j];
    }
    store(data + at, z);
  }
};

}  // namespace reel::kernels::gpu
