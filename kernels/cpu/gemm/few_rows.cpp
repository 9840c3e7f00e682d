#include "cpu/gemm/few_rows.h"

#include "cpu/gemm/bf16.h"
#include "cpu/gemm/blocked.h"
#include "cpu/runtime/parallel.h"

namespace reel::kernels::cpu {
namespace {

constexpr std::int64_t task_columns = 96;
constexpr std::int64_t together = 12;      // columns of b: one band of a narrow product
constexpr std::int64_t most_depth = 1024;  // of a block

// Rows that lie a power of two apart would push each other out of the first-level cache.
template <class P>
Matrix<const P> copy_band(Matrix<const Scalar<P>> band, std::int64_t rows, std::int64_t depth,
                          P* room) {
  if constexpr (is_rounded<P>) {
    return left_operand(band, rows, depth, room);
  } else {
    const std::int64_t stride = spread_stride<P>(depth);
    for (std::int64_t r = 0; r < rows; ++r)
      std::copy_n(band.from(r, 0).data, depth, room + r * stride);
    return {room, stride, 1};
  }
}

}  // namespace

template <class P>
FewRowsGemm<P>::FewRowsGemm(std::int64_t rows, std::int64_t columns, std::int64_t depth,
                            int threads)
    : threads_(threads) {
  if (std::min(columns, depth) < least_side) return;
  panels_ = scratch_.add<P>(Panels<P>::get().elements(depth, std::min(rows, most_rows)));
  band_ = scratch_.add<P>(together * spread_stride<P>(most_depth), threads);
}

template <class P>
bool FewRowsGemm<P>::suits(const WholeGemm<T>& product) const {
  return product.rows > 0 && product.rows <= most_rows && product.b.column_stride != 1 &&
         std::min(product.columns, product.depth) >= least_side;
}

template <class P>
void FewRowsGemm<P>::run(const WholeGemm<T>& product, std::byte* workspace) const {
  const Panels<P> panels = Panels<P>::get();
  const WholeGemm<T> turned = product.transposed();
  const PanelMatrix<P> right =
      panels.pack(turned.b, turned.depth, turned.columns, panels_.in(workspace));
  const std::int64_t step = even_block(turned.depth, most_depth, 32);
  parallel_for(threads_, ceil_div(turned.rows, task_columns), [&](std::int64_t task, int worker) {
    const std::int64_t top = task * task_columns;
    const std::int64_t count = std::min(task_columns, turned.rows - top);
    alignas(64) T sums[task_columns * most_rows];
    alignas(64) T scratch[block_columns * most_rows];
    for (std::int64_t row = 0; row < count; row += together) {
      const std::int64_t rows = std::min(together, count - row);
      for (std::int64_t k = 0; k < turned.depth; k += step) {
        const std::int64_t depth = std::min(step, turned.depth - k);
        const Matrix<const T> left = turned.a.from(top + row, k);
        const bool is_last = k + step >= turned.depth;
        Lookahead next =
            lookahead_of(is_last ? left.from(together, -k) : left.from(0, step), together, step,
                         panels.steps(band_rows, turned.columns, depth));
        panels.multiply({.c = sums + row * most_rows,
                         .c_stride = most_rows,
                         .a = copy_band(left, rows, depth, band_.in(workspace, worker)),
                         .b = right.from_depth(k),
                         .rows = rows,
                         .columns = turned.columns,
                         .depth = depth,
                         .accumulate = k > 0,
                         .lookahead = &next});
      }
    }
    turned.store(top, 0, {sums, most_rows, 1}, count, turned.columns, scratch);
  });
}

template class FewRowsGemm<float>;
template class FewRowsGemm<double>;
template class FewRowsGemm<Pair>;

}  // namespace reel::kernels::cpu
