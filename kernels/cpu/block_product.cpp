// A block of b is packed into the second-level cache. One band of a at a time stays in the first
// level while the block's panels stream past it.
#include "cpu/block_product.h"

#include <algorithm>
#include <cstring>

#include "reel/kernels/formulas.h"

#include "cpu/parallel.h"
#include "cpu/vectorized.h"

namespace reel::kernels::cpu {
namespace {

constexpr std::int64_t block_depth = 256;
constexpr std::int64_t group_rows = 8 * band_rows;  // of a, copied at a time
constexpr std::int64_t row_padding = 16;

// Rows that lie a multiple of 2 KiB apart compete for a few sets of the cache.
template <class T>
bool rows_collide(Matrix<const T> a) {
  return a.row_stride * sizeof(T) % 2048 == 0;
}

// From a row-major `a`.
template <class T>
void multiply_from_rows(const Panels<T>& panels, PanelProduct<T> product, T* copy) {
  if (!rows_collide(product.a) || product.columns <= 2 * panels.width) {
    return panels.multiply(product);
  }
  const Matrix<const T> a = product.a;
  const std::int64_t rows = product.rows;
  product.a = {copy, product.depth + row_padding, 1};
  for (std::int64_t first = 0; first < rows; first += band_rows) {
    product.rows = std::min(band_rows, rows - first);
    for (std::int64_t r = 0; r < product.rows; ++r) {
      std::copy_n(a.from(first + r, 0).data, product.depth, copy + r * product.a.row_stride);
    }
    panels.multiply(product);
    product.c += band_rows * product.c_stride;
  }
}

// From a column-major `a`, which is copied into bands of [depth][band_rows].
template <class T>
void multiply_from_columns(const Panels<T>& panels, PanelProduct<T> product, T* copy) {
  const Matrix<const T> a = product.a;
  const std::int64_t rows = product.rows;
  const std::int64_t band_size = band_rows * product.depth + row_padding;
  for (std::int64_t first = 0; first < rows; first += group_rows) {
    const std::int64_t count = std::min(group_rows, rows - first);
    for (std::int64_t k = 0; k < product.depth; ++k) {
      const T* from = a.from(first, k).data;
      T* to = copy + k * band_rows;
      std::int64_t r = 0;
      for (; r + band_rows <= count; r += band_rows, to += band_size) {
        std::memcpy(to, from + r, band_rows * sizeof(T));
      }
      for (; r < count; ++r) *to++ = from[r];
    }
    for (std::int64_t r = 0; r < count; r += band_rows) {
      product.a = {copy + r / band_rows * band_size, 1, band_rows};
      product.rows = std::min(band_rows, count - r);
      panels.multiply(product);
      product.c += band_rows * product.c_stride;
    }
  }
}

template <class T>
std::int64_t packed_elements(std::int64_t columns, std::int64_t depth) {
  return std::min(depth, block_depth) *
         round_up(std::min(columns, BlockProduct<T>::block_columns), Panels<T>::get().width);
}

}  // namespace

template <class T>
std::int64_t BlockProduct<T>::scratch_elements(std::int64_t columns, std::int64_t depth) {
  return packed_elements<T>(columns, depth) +
         group_rows * (std::min(depth, block_depth) + row_padding);
}

template <class T>
void BlockProduct<T>::run(T* scratch) const {
  if (depth == 0 && !accumulate) {
    for (std::int64_t r = 0; r < rows; ++r) std::fill_n(c + r * c_stride, columns, T(0));
  }
  const Panels<T> panels = Panels<T>::get();
  T* a_copy = scratch + packed_elements<T>(columns, depth);
  const std::int64_t depth_step = even_block(depth, block_depth, 4);
  const std::int64_t column_step = even_block(columns, block_columns, panels.width);
  for (std::int64_t first = 0; first < columns; first += column_step) {
    for (std::int64_t k = 0; k < depth; k += depth_step) {
      const PanelProduct<T> product{.c = c + first,
                                    .c_stride = c_stride,
                                    .a = a.from(0, k),
                                    .panels = scratch,
                                    .rows = rows,
                                    .columns = std::min(column_step, columns - first),
                                    .depth = std::min(depth_step, depth - k),
                                    .accumulate = accumulate || k > 0};
      panels.pack(b.from(k, first), product.depth, product.columns, scratch);
      if (a.column_stride == 1) {
        multiply_from_rows(panels, product, a_copy);
      } else {
        multiply_from_columns(panels, product, a_copy);
      }
    }
  }
}

template <class T>
void finish_rows(T* c, std::int64_t c_stride, std::int64_t rows, std::int64_t columns,
                 const T* bias, Activation activation) {
  if (bias == nullptr && activation == Activation::none) return;
  visit_activation(activation, [&](auto function) {
    vectorized([=] {
      for (std::int64_t r = 0; r < rows; ++r) {
        T* row = c + r * c_stride;
        REEL_INDEPENDENT
        for (std::int64_t j = 0; j < columns; ++j)
          row[j] = function(bias ? row[j] + bias[j] : row[j]);
      }
    });
  });
}

template struct BlockProduct<float>;
template struct BlockProduct<double>;
template void finish_rows(float*, std::int64_t, std::int64_t, std::int64_t, const float*,
                          Activation);
template void finish_rows(double*, std::int64_t, std::int64_t, std::int64_t, const double*,
                          Activation);

}  // namespace reel::kernels::cpu
