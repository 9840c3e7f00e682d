#include "cpu/gemm/whole.h"

#include "cpu/gemm/blocked.h"

namespace reel::kernels::cpu {
namespace {

template <class T>
void store_runs(const WholeGemm<T>& product, std::int64_t row, std::int64_t column,
                Matrix<const T> sums, std::int64_t rows, std::int64_t columns) {
  const Matrix<T> c = product.c.from(row, column);
  const std::int64_t offset = c.data - product.c.data;
  if (product.taker != nullptr) {
    for (std::int64_t r = 0; r < rows; ++r) {
      (*product.taker)(offset + r * c.row_stride, sums.from(r, 0).data, columns);
    }
    return;
  }
  vectorized([=, accumulate = product.accumulate] {
    for (std::int64_t r = 0; r < rows; ++r) {
      T* to = c.from(r, 0).data;
      const T* from = sums.from(r, 0).data;
      REEL_INDEPENDENT
      for (std::int64_t j = 0; j < columns; ++j) to[j] = accumulate ? to[j] + from[j] : from[j];
    }
  });
  finish_rows(c.data, c.row_stride, rows, columns, advanced(product.bias, column),
              product.activation, advanced(product.slope, offset));
}

}  // namespace

template <class T>
void WholeGemm<T>::store(std::int64_t row, std::int64_t column, Matrix<const T> sums,
                         std::int64_t sum_rows, std::int64_t sum_columns, T* scratch) const {
  if (c.column_stride == 1) return store_runs(*this, row, column, sums, sum_rows, sum_columns);
  const Panels<T> panels = Panels<T>::get();
  for (std::int64_t first = 0; first < sum_rows; first += panels.width) {
    const std::int64_t count = std::min(panels.width, sum_rows - first);
    const PanelMatrix<T> turned =
        panels.pack(sums.from(first, 0).transposed(), sum_columns, count, scratch);
    store_runs<T>(transposed(), column, row + first, {turned.data, turned.row_stride, 1},
                  sum_columns, count);
  }
}

template struct WholeGemm<float>;
template struct WholeGemm<double>;

}  // namespace reel::kernels::cpu
