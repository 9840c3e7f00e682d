#include "reel/core/visit_dtype.h"
#include "reel/kernels/dropout.h"

#include "cuda/runtime/grid.cuh"

namespace reel::kernels {
namespace {

using namespace gpu;

__global__ void next_key(std::int64_t* key, std::int64_t* step, std::uint64_t stream) {
  *key = static_cast<std::int64_t>(key_of_step(stream, step ? (*step)++ : 0));
}

/// A thread takes one place in a group's rows, so a warp's accesses are coalesced in each row.
template <class T>
__global__ void drop(T* y, const T* x, std::uint8_t* kept, const std::int64_t* key,
                     DropoutMask mask) {
  const std::int64_t row_size = mask.row_size();
  for (const std::int64_t i : grid_indices(mask.groups() * row_size)) {
    const std::int64_t group = i / row_size;
    const std::int64_t place = i % row_size;
    if (key) {
      const std::uint64_t counter =
          mask.counter(group, place % mask.channels, place / mask.channels);
      kept[i] = mask.kept_bits(philox(*key, counter));
    }
    const std::uint8_t bits = kept[i];
    for (int word = 0; word < DropoutMask::group_rows; ++word) {
      const std::int64_t row = mask.row(group, word);
      if (row < 0 || row >= mask.rows) continue;
      y[row * row_size + place] = x[row * row_size + place] * mask.factor<T>(bits, word);
    }
  }
}

}  // namespace

void run(const Cuda& cuda, const NextKey& next) {
  start(cuda, next_key, {.blocks = 1, .threads = 1}, next.key.data<std::int64_t>(),
        next.step.data<std::int64_t>(), next.stream);
}

void run(const Cuda& cuda, const Dropout& dropout) {
  const DropoutMask& mask = dropout.mask;
  visit_floating(dropout.x.dtype(), [&]<class T>(T) {
    start(cuda, drop<T>, thread_for_each(mask.groups() * mask.row_size()), dropout.y.data<T>(),
          dropout.x.data<T>(), dropout.kept.data<std::uint8_t>(), dropout.key.data<std::int64_t>(),
          mask);
  });
}

}  // namespace reel::kernels
