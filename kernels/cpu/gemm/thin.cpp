#include "cpu/gemm/thin.h"

#include <functional>

#include "cpu/runtime/parallel.h"
#include "cpu/runtime/vectorized.h"

namespace reel::kernels::cpu {
namespace {

constexpr std::int64_t most_columns = 2048;  // of a task

template <class T>
using Sums = T[most_thin_rows][most_columns];

// b's columns are runs, and so are a's rows.
template <class T>
void dot_columns(const WholeGemm<T>& p, std::int64_t first, std::int64_t count, Sums<T>& sums) {
  for (std::int64_t j = 0; j < count; ++j) {
    const T* b = p.b.from(0, first + j).data;
    for (std::int64_t r = 0; r < p.rows; ++r) {
      const T* a = p.a.from(r, 0).data;
      sums[r][j] = fold(p.depth, T(0), [=](std::int64_t k) { return a[k] * b[k]; }, std::plus());
    }
  }
}

// b's rows are runs. Several go at a time, which shortens each chain of additions.
template <class T>
void add_rows(const WholeGemm<T>& p, std::int64_t first, std::int64_t count, Sums<T>& sums) {
  const auto add = [&]<int Together>(std::int64_t k) {
    const Matrix<const T> b = p.b.from(k, first);
    for (std::int64_t r = 0; r < p.rows; ++r) {
      T a[Together];
      for (int i = 0; i < Together; ++i) a[i] = *p.a.from(r, k + i).data;
      REEL_INDEPENDENT
      for (std::int64_t j = 0; j < count; ++j) {
        T part = a[0] * b.data[j];
        for (int i = 1; i < Together; ++i) part += a[i] * b.data[i * b.row_stride + j];
        sums[r][j] += part;
      }
    }
  };
  for (std::int64_t r = 0; r < p.rows; ++r) std::fill_n(sums[r], count, T(0));
  std::int64_t k = 0;
  for (; k + 8 <= p.depth; k += 8) add.template operator()<8>(k);
  for (; k < p.depth; ++k) add.template operator()<1>(k);
}

}  // namespace

template <class T>
void multiply_thin(const WholeGemm<T>& product, int threads) {
  // Whole vectors for each task, so that threads do not move a column into a loop's remainder.
  const std::int64_t tasks = round_up(ceil_div(product.columns, most_columns), threads);
  const std::int64_t step = round_up(ceil_div(product.columns, tasks), 64);
  parallel_for(threads, ceil_div(product.columns, step), [&](std::int64_t task, int) {
    const std::int64_t first = task * step;
    const std::int64_t count = std::min(step, product.columns - first);
    alignas(64) Sums<T> sums;
    vectorized([=, &sums] {
      product.b.column_stride == 1 ? add_rows(product, first, count, sums)
                                   : dot_columns(product, first, count, sums);
    });
    product.store(0, first, {sums[0], most_columns, 1}, product.rows, count, nullptr);
  });
}

template void multiply_thin(const WholeGemm<float>&, int);
template void multiply_thin(const WholeGemm<double>&, int);

}  // namespace reel::kernels::cpu
