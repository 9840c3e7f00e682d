// A block of a is packed once for all the columns. Narrow blocks of b are packed one after another,
// each prefetched while the one before it is multiplied, and stay close to the core.
#include "cpu/gemm/blocked.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "reel/kernels/functions.h"

#include "cpu/gemm/bf16.h"
#include "cpu/runtime/parallel.h"
#include "cpu/runtime/vectorized.h"

namespace reel::kernels::cpu {
namespace {

constexpr std::int64_t line_padding = 16;
constexpr std::int64_t small_matrix_bytes = 40 << 10;  // about the first-level cache
constexpr std::int64_t panel_elements = block_steps * block_columns;

template <class P>
std::int64_t room_for_b(std::int64_t columns, std::int64_t depth) {
  return std::min(steps_in<P>(depth) * round_up(columns, block_columns), panel_elements);
}

// Rows that lie a power of two apart compete for a few sets of each cache; copied, they do not.
template <class T>
Bands<T> pack_rows(Matrix<const T> a, std::int64_t rows, std::int64_t depth, T* copy) {
  const std::int64_t stride = depth + line_padding;
  for (std::int64_t r = 0; r < rows; ++r) std::copy_n(a.from(r, 0).data, depth, copy + r * stride);
  return {{copy, stride, 1}, band_rows * stride};
}

// A column-major block becomes bands of [depth][band_rows].
template <class T>
Bands<T> pack_columns(Matrix<const T> a, std::int64_t rows, std::int64_t depth, T* copy) {
  const std::int64_t band_stride = band_rows * depth + line_padding;
  constexpr std::int64_t together = 8;  // columns read side by side, so that their misses overlap
  for (std::int64_t left = 0; left < depth; left += together) {
    const std::int64_t right = std::min(left + together, depth);
    for (std::int64_t r = 0; r < rows; r += band_rows) {
      T* band = copy + r / band_rows * band_stride;
      for (std::int64_t k = left; k < right; ++k) {
        // Each column lies on another page, which the hardware would fetch too late.
        __builtin_prefetch(a.from(r, std::min(k + together, depth - 1)).data);
        if (r + band_rows <= rows) {
          std::memcpy(band + k * band_rows, a.from(r, k).data, band_rows * sizeof(T));
        } else {
          std::copy_n(a.from(r, k).data, rows - r, band + k * band_rows);
        }
      }
    }
  }
  return {{copy, 1, band_rows}, band_stride};
}

// A b with rows of whole vectors is a matrix of panels as it is, if it is small or hardly reused.
template <class P>
PanelMatrix<P> panels_of(const Panels<P>& panels, Matrix<const Scalar<P>> b, std::int64_t rows,
                         std::int64_t depth, std::int64_t columns, P* copy) {
  if constexpr (!is_rounded<P>) {
    const bool as_it_is = b.column_stride == 1 && columns % panels.lanes == 0 &&
                          b.row_stride % panels.lanes == 0 &&
                          (rows <= 2 * band_rows ||
                           b.row_stride * depth * std::int64_t{sizeof(P)} <= small_matrix_bytes);
    if (as_it_is) return {b.data, b.row_stride, panels.width};
  }
  return panels.pack(b, depth, columns, copy);
}

// One block of a, times all the columns. `depth_after` more rows of b are still to come.
template <class P>
void multiply_block(const BlockedGemm<P>& block, std::int64_t depth_after, P* scratch) {
  const Panels<P> panels = Panels<P>::get();
  const Bands<P> a = bands_of(block.a, block.rows, block.columns, block.depth,
                              scratch + room_for_b<P>(block.columns, block.depth));
  const bool is_one_matrix = a.band_stride == band_rows * a.first.row_stride;
  const std::int64_t rows_at_once = is_one_matrix ? block.rows : band_rows;
  // Wide blocks make for long runs of b and c, which main memory serves best.
  const std::int64_t step = block_columns * (block.depth > 64 ? 1 : block_steps / block.depth);
  for (std::int64_t first = 0; first < block.columns; first += step) {
    const std::int64_t end = std::min(first + step, block.columns);
    const PanelMatrix<P> b =
        panels_of(panels, block.b.from(0, first), block.rows, block.depth, end - first, scratch);
    const std::int64_t steps = panels.steps(block.rows, end - first, block.depth);
    Lookahead next;
    if (end < block.columns) {
      next = lookahead_of(block.b.from(0, end), block.depth, std::min(step, block.columns - end),
                          steps);
    } else if (depth_after > 0) {
      next = lookahead_of(block.b.from(block.depth, 0), std::min(block.depth, depth_after),
                          std::min(step, block.columns), steps);
    }
    const bool is_in_cache = depth_after == 0 && block.depth * block.columns <= panel_elements;
    for (std::int64_t row = 0; row < block.rows; row += rows_at_once) {
      panels.multiply({.c = block.c + row * block.c_stride + first,
                       .c_stride = block.c_stride,
                       .a = a.from(row),
                       .b = b,
                       .rows = std::min(rows_at_once, block.rows - row),
                       .columns = end - first,
                       .depth = block.depth,
                       .accumulate = block.accumulate,
                       .bias = advanced(block.bias, first),
                       .lookahead = is_in_cache ? nullptr : &next});
    }
    finish_rows<Scalar<P>>(block.c + first, block.c_stride, block.rows, end - first, nullptr,
                           block.activation, advanced(block.slope, first));
  }
}

// Calls `body(offset, column)`, vectorised.
template <class Body>
void for_each_element(std::int64_t rows, std::int64_t columns, std::int64_t stride,
                      const Body& body) {
  vectorized([=] {
    for (std::int64_t r = 0, at = 0; r < rows; ++r, at += stride) {
      REEL_INDEPENDENT
      for (std::int64_t j = 0; j < columns; ++j) body(at + j, j);
    }
  });
}

}  // namespace

template <class P>
Bands<P> bands_of(Matrix<const Scalar<P>> a, std::int64_t rows, std::int64_t columns,
                  std::int64_t depth, P* room) {
  if constexpr (is_rounded<P>) {
    const Matrix<const P> pairs = left_operand(a, rows, depth, room);
    return {pairs, band_rows * pairs.row_stride};
  } else {
    // A copy does not pay if the block is nearly dense already, or is read only a few times.
    const bool by_rows = a.column_stride == 1;
    const bool read_once = columns <= block_columns;
    const std::int64_t gap = (by_rows ? a.row_stride : a.column_stride) * sizeof(P);
    const bool is_in_cache = gap * depth <= small_matrix_bytes;
    const bool is_small = gap <= 1024 && columns <= 4 * block_columns;
    const bool as_it_is = by_rows ? gap <= 1024 || read_once : is_in_cache || is_small;
    if (as_it_is) return {a, band_rows * a.row_stride};
    return by_rows ? pack_rows(a, rows, depth, room) : pack_columns(a, rows, depth, room);
  }
}

template <class P>
std::int64_t band_elements(std::int64_t rows, std::int64_t depth) {
  return is_rounded<P> ? left_elements<P>(rows, depth)
                       : round_up(rows, band_rows) * (depth + line_padding);
}

template <class P>
std::int64_t BlockedGemm<P>::scratch_elements(std::int64_t rows, std::int64_t columns,
                                              std::int64_t depth) {
  depth = std::min(depth, block_depth<P>);
  return room_for_b<P>(columns, depth) + band_elements<P>(std::min(rows, block_rows), depth);
}

template <class P>
void BlockedGemm<P>::run(P* scratch) const {
  if (depth == 0 && !accumulate) {
    for (std::int64_t r = 0; r < rows; ++r) std::fill_n(c + r * c_stride, columns, T(0));
    finish_rows(c, c_stride, rows, columns, bias, activation, slope);
  }
  const std::int64_t row_step = even_block(rows, block_rows, band_rows);
  const std::int64_t depth_step = even_block(depth, most_depth, 16);
  for (std::int64_t row = 0; row < rows; row += row_step) {
    for (std::int64_t k = 0; k < depth; k += depth_step) {
      const bool is_last = k + depth_step >= depth;
      multiply_block<P>({.c = c + row * c_stride,
                         .c_stride = c_stride,
                         .a = a.from(row, k),
                         .b = b.from(k, 0),
                         .rows = std::min(row_step, rows - row),
                         .columns = columns,
                         .depth = std::min(depth_step, depth - k),
                         .accumulate = accumulate || k > 0,
                         .bias = is_last ? bias : nullptr,
                         .activation = is_last ? activation : Activation::none,
                         .slope = advanced(slope, row * c_stride)},
                        std::max<std::int64_t>(depth - k - depth_step, 0), scratch);
    }
  }
}

template <class T>
void finish_rows(T* c, std::int64_t c_stride, std::int64_t rows, std::int64_t columns,
                 const T* bias, Activation activation, T* slope) {
  if (bias == nullptr && activation == Activation::none) return;
  if (bias == nullptr && c_stride == columns) columns *= std::exchange(rows, 1);
  if (!keeps_slope(activation)) {
    return visit_activation(activation, [&](auto function) {
      for_each_element(rows, columns, c_stride, [=](std::int64_t i, std::int64_t j) {
        c[i] = function(bias ? c[i] + bias[j] : c[i]);
      });
    });
  }
  finish_rows(c, c_stride, rows, columns, bias, Activation::none);
  visit_sloped(activation, [&](auto function) {
    if (slope == nullptr) {
      return for_each_element(rows, columns, c_stride,
                              [=](std::int64_t i, std::int64_t) { c[i] = function(c[i]); });
    }
    for_each_element(rows, columns, c_stride, [=](std::int64_t i, std::int64_t) {
      const T z = c[i];
      const T y = function(z);
      const T derivative = function.derivative(z);
      c[i] = y;
      slope[i] = derivative;
    });
  });
}

template struct BlockedGemm<float>;
template std::int64_t band_elements<float>(std::int64_t, std::int64_t);
template Bands<float> bands_of(Matrix<const float>, std::int64_t, std::int64_t, std::int64_t,
                               float*);
template struct BlockedGemm<double>;
template std::int64_t band_elements<double>(std::int64_t, std::int64_t);
template Bands<double> bands_of(Matrix<const double>, std::int64_t, std::int64_t, std::int64_t,
                                double*);
template struct BlockedGemm<Pair>;
template std::int64_t band_elements<Pair>(std::int64_t, std::int64_t);
template Bands<Pair> bands_of(Matrix<const float>, std::int64_t, std::int64_t, std::int64_t, Pair*);
template void finish_rows(float*, std::int64_t, std::int64_t, std::int64_t, const float*,
                          Activation, float*);
template void finish_rows(double*, std::int64_t, std::int64_t, std::int64_t, const double*,
                          Activation, double*);

}  // namespace reel::kernels::cpu
