#include "cpu/panels.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/panels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace reel::kernels::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// 6 x 4 sums take 24 of 32 registers; 6 x 2 take 12 of AVX2's 16.
constexpr int panel_vectors = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 2 : 4;

template <class T>
constexpr std::int64_t lanes = hn::MaxLanes(hn::ScalableTag<T>());
template <class T>
constexpr std::int64_t width = panel_vectors * lanes<T>;

template <class T, int Rows, int Vectors>
void multiply_tile(Matrix<const T> a, const T* panel, std::int64_t depth, T* c,
                   std::int64_t c_stride, bool accumulate) {
  const hn::ScalableTag<T> d;
  hn::Vec<decltype(d)> sums[Rows][Vectors];
  _Pragma("GCC unroll 6") for (int r = 0; r < Rows; ++r) {
    _Pragma("GCC unroll 4") for (int v = 0; v < Vectors; ++v) {
      sums[r][v] = hn::Zero(d);
      __builtin_prefetch(c + r * c_stride + v * lanes<T>, 1);
    }
  }

  _Pragma("GCC unroll 4") for (std::int64_t k = 0; k < depth; ++k) {
    hn::Vec<decltype(d)> b[Vectors];
    _Pragma("GCC unroll 4") for (int v = 0; v < Vectors; ++v) {
      b[v] = hn::Load(d, panel + v * lanes<T>);
    }
    _Pragma("GCC unroll 6") for (int r = 0; r < Rows; ++r) {
      const auto factor = hn::Set(d, a.data[r * a.row_stride]);
      _Pragma("GCC unroll 4") for (int v = 0; v < Vectors; ++v) {
        sums[r][v] = hn::MulAdd(factor, b[v], sums[r][v]);
      }
    }
    a.data += a.column_stride;
    panel += width<T>;
  }

  _Pragma("GCC unroll 6") for (int r = 0; r < Rows; ++r) {
    _Pragma("GCC unroll 4") for (int v = 0; v < Vectors; ++v) {
      T* to = c + r * c_stride + v * lanes<T>;
      hn::StoreU(accumulate ? hn::Add(sums[r][v], hn::LoadU(d, to)) : sums[r][v], d, to);
    }
  }
}

// Indexed by (rows - 1) * panel_vectors + vectors - 1.
template <class T, int... Index>
constexpr auto tile_table(std::integer_sequence<int, Index...>) {
  return std::array{&multiply_tile<T, Index / panel_vectors + 1, Index % panel_vectors + 1>...};
}

template <class T>
void multiply_band(const PanelProduct<T>& product, std::int64_t first_row, std::int64_t rows) {
  static constexpr auto tiles =
      tile_table<T>(std::make_integer_sequence<int, band_rows * panel_vectors>());
  const Matrix<const T> a = product.a.from(first_row, 0);
  for (std::int64_t first = 0; first < product.columns; first += width<T>) {
    const std::int64_t columns = std::min(width<T>, product.columns - first);
    const auto tile = tiles[(rows - 1) * panel_vectors + (columns - 1) / lanes<T>];
    const T* panel = product.panels + first * product.depth;
    T* c = product.c + first_row * product.c_stride + first;
    if (columns % lanes<T> == 0) {
      tile(a, panel, product.depth, c, product.c_stride, product.accumulate);
      continue;
    }
    T edge[band_rows][width<T>];
    tile(a, panel, product.depth, edge[0], width<T>, false);
    for (std::int64_t r = 0; r < rows; ++r, c += product.c_stride) {
      for (std::int64_t j = 0; j < columns; ++j) {
        c[j] = product.accumulate ? edge[r][j] + c[j] : edge[r][j];
      }
    }
  }
}

template <class T>
void multiply(const PanelProduct<T>& product) {
  for (std::int64_t row = 0; row < product.rows;) {
    // A band of one or two rows has too few sums to hide the latency: 8 goes as 4 + 4.
    const std::int64_t left = product.rows - row;
    const std::int64_t rows = left == 7 || left == 8 ? 4 : std::min(left, band_rows);
    multiply_band(product, row, rows);
    row += rows;
  }
}

#if HWY_TARGET != HWY_SCALAR
// Each 128-bit block of the vector comes from `step` elements further on.
template <class D>
HWY_INLINE hn::Vec<D> load_blocks(D d, const float* from, std::int64_t step) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return hn::LoadU(d, from);
  } else {
    const hn::Half<D> half;
    const std::int64_t blocks = hn::MaxLanes(half) / 4;
    return hn::Combine(d, load_blocks(half, from + blocks * step, step),
                       load_blocks(half, from, step));
  }
}

// Four steps of depth of one vector of columns: a 4 x 4 transpose in each block.
HWY_INLINE void transpose_four(const float* from, std::int64_t stride, float* to) {
  const hn::ScalableTag<float> d;
  const auto v0 = load_blocks(d, from, 4 * stride);
  const auto v1 = load_blocks(d, from + stride, 4 * stride);
  const auto v2 = load_blocks(d, from + 2 * stride, 4 * stride);
  const auto v3 = load_blocks(d, from + 3 * stride, 4 * stride);
  const auto low02 = hn::InterleaveLower(d, v0, v2);
  const auto low13 = hn::InterleaveLower(d, v1, v3);
  const auto high02 = hn::InterleaveUpper(d, v0, v2);
  const auto high13 = hn::InterleaveUpper(d, v1, v3);
  hn::Store(hn::InterleaveLower(d, low02, low13), d, to);
  hn::Store(hn::InterleaveUpper(d, low02, low13), d, to + width<float>);
  hn::Store(hn::InterleaveLower(d, high02, high13), d, to + 2 * width<float>);
  hn::Store(hn::InterleaveUpper(d, high02, high13), d, to + 3 * width<float>);
}
#endif

// Packs the depths from `first` on, an element at a time.
template <class T>
void pack_panel_slowly(Matrix<const T> b, std::int64_t first, std::int64_t depth,
                       std::int64_t columns, T* panel) {
  for (std::int64_t k = first; k < depth; ++k) {
    for (std::int64_t j = 0; j < width<T>; ++j) {
      panel[k * width<T> + j] = j < columns ? *b.from(k, j).data : T(0);
    }
  }
}

template <class T>
void pack_panel_from_columns(Matrix<const T> b, std::int64_t depth, T* panel) {
  std::int64_t done = 0;
#if HWY_TARGET != HWY_SCALAR
  if constexpr (std::is_same_v<T, float>) {
    done = b.row_stride == 1 ? depth / 4 * 4 : 0;
    for (std::int64_t j = 0; j < width<T>; j += lanes<T>) {
      for (std::int64_t k = 0; k < done; k += 4) {
        transpose_four(b.from(k, j).data, b.column_stride, panel + k * width<T> + j);
      }
    }
  }
#endif
  pack_panel_slowly(b, done, depth, width<T>, panel);
}

template <class T>
void pack_panels_from_rows(Matrix<const T> b, std::int64_t depth, std::int64_t columns, T* panels) {
  const hn::ScalableTag<T> d;
  constexpr std::int64_t together = 8;  // rows read side by side, so that their misses overlap
  for (std::int64_t top = 0; top < depth; top += together) {
    for (std::int64_t first = 0; first < columns; first += width<T>) {
      for (std::int64_t k = top; k < std::min(depth, top + together); ++k) {
        const T* from = b.data + k * b.row_stride + first;
        T* to = panels + first * depth + k * width<T>;
        for (std::int64_t j = 0; j < width<T>; j += lanes<T>) {
          hn::Store(hn::LoadU(d, from + j), d, to + j);
        }
      }
    }
  }
}

template <class T>
void pack(Matrix<const T> b, std::int64_t depth, std::int64_t columns, T* panels) {
  const std::int64_t whole = columns / width<T> * width<T>;
  if (b.column_stride == 1) {
    pack_panels_from_rows(b, depth, whole, panels);
  } else {
    for (std::int64_t first = 0; first < whole; first += width<T>) {
      pack_panel_from_columns(b.from(0, first), depth, panels + first * depth);
    }
  }
  if (whole < columns) {
    pack_panel_slowly(b.from(0, whole), 0, depth, columns - whole, panels + whole * depth);
  }
}

std::tuple<Panels<float>, Panels<double>> both_panels() {
  return {{lanes<float>, width<float>, pack<float>, multiply<float>},
          {lanes<double>, width<double>, pack<double>, multiply<double>}};
}

}  // namespace
}  // namespace reel::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reel::kernels::cpu {

HWY_EXPORT(both_panels);

template <class T>
Panels<T> Panels<T>::get() {
  return std::get<Panels>(HWY_DYNAMIC_DISPATCH(both_panels)());
}

template struct Panels<float>;
template struct Panels<double>;

}  // namespace reel::kernels::cpu
#endif
