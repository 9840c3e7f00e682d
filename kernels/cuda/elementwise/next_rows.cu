#include "reel/kernels/cuda.cuh"
#include "reel/kernels/detail/pack.cuh"
#include "reel/kernels/next_rows.h"

namespace reel::kernels {
namespace {

using namespace gpu;

struct RowCopy {
  std::byte* out;
  const std::byte* in;
  std::int64_t bytes;  // of a row

  template <class Unit>
  __device__ void in_units(std::int64_t to, std::int64_t from) const {
    const std::int64_t units = bytes / sizeof(Unit);
    auto* __restrict__ target = reinterpret_cast<Unit*>(out) + to * units;
    const auto* __restrict__ source = reinterpret_cast<const Unit*>(in) + from * units;
    for (const std::int64_t i : block_indices(units)) target[i] = source[i];
  }

  __device__ void operator()(std::int64_t to, std::int64_t from) const {
    const std::uintptr_t alignment =
        reinterpret_cast<std::uintptr_t>(out) | reinterpret_cast<std::uintptr_t>(in) | bytes;
    if (alignment % widest_access_bytes == 0) return in_units<Pack<std::uint32_t>>(to, from);
    if (alignment % sizeof(std::uint32_t) == 0) return in_units<std::uint32_t>(to, from);
    in_units<std::byte>(to, from);
  }
};

/// Each block draws a place in the order, which also tells it which row to write. So the order of
/// the blocks does not matter, and no second launch has to move the cursor.
__global__ void take_next_rows(RowCopy first, RowCopy second, const std::int64_t* order,
                               unsigned long long* cursor, std::int64_t phase) {
  __shared__ std::int64_t place;
  if (threadIdx.x == 0) place = static_cast<std::int64_t>(atomicAdd(cursor, 1ULL));
  __syncthreads();
  const std::int64_t row = (place - phase) % gridDim.x;
  first(row, order[place]);
  second(row, order[place]);
}

}  // namespace

void run(const Cuda& cuda, const NextRows& next) {
  const auto copy = [&](int i) {
    return RowCopy{static_cast<std::byte*>(next.out[i].raw_data()),
                   static_cast<const std::byte*>(next.in[i].raw_data()),
                   bytes_per_row(next.out[i])};
  };
  Grid grid = block_for_each(1, std::max(copy(0).bytes, copy(1).bytes) / widest_access_bytes);
  grid.blocks = next.out[0].size(0);
  start(cuda, take_next_rows, grid, copy(0), copy(1), next.order.data<std::int64_t>(),
        static_cast<unsigned long long*>(next.cursor.raw_data()), next.phase);
}

}  // namespace reel::kernels
