#include "cuda/gemm/bf16.cuh"
#include "cuda/gemm/blas.h"
#include "cuda/runtime/divisor.cuh"
#include "cuda/runtime/grid.cuh"

namespace reel::kernels::gpu {
namespace {

template <int Size>
__global__ void round_columns(Matrices<std::uint16_t> to, Matrices<float> from,
                              Divisor<std::int64_t> packs, Divisor<std::int64_t> columns) {
  for (const std::int64_t i : grid_indices(from.batch * from.columns * packs.value())) {
    const auto pack = packs.divide(i);
    const auto column = columns.divide(pack.quotient);
    const auto in = [&](const auto& all) {
      return all.data + column.quotient * all.batch_stride + column.rest * all.column_stride +
             pack.rest * Size;
    };
    store_bf16(reinterpret_cast<__nv_bfloat16*>(in(to)), load<Size>(in(from)));
  }
}

}  // namespace

void round_to_bf16(const Cuda& cuda, const Matrices<std::uint16_t>& to,
                   const Matrices<float>& from) {
  constexpr int widest = Pack<float>::size;
  const bool in_packs = is_pack_aligned(from.data) &&
                        (from.rows | from.column_stride | from.batch_stride) % widest == 0;
  const std::int64_t packs = in_packs ? from.rows / widest : from.rows;
  start(cuda, in_packs ? round_columns<widest> : round_columns<1>,
        thread_for_each(from.batch * from.columns * packs), to, from, Divisor<std::int64_t>(packs),
        Divisor<std::int64_t>(from.columns));
}

}  // namespace reel::kernels::gpu
