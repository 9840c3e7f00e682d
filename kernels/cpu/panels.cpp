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

#define REEL_UNROLLED _Pragma("GCC unroll 6")
#define REEL_ROLLED _Pragma("GCC unroll 1")

template <class T, int Rows, int Vectors>
class Tile {
 public:
  // The tile's place in c arrives in the cache while the sums are made.
  HWY_INLINE Tile(const T* c, std::int64_t c_stride) {
    REEL_UNROLLED for (int r = 0; r < Rows; ++r, c += c_stride) {
      REEL_UNROLLED for (int v = 0; v < Vectors; ++v) {
        sums_[r][v] = hn::Zero(D());
        if (v * lanes<T> * sizeof(T) % 64 == 0) __builtin_prefetch(c + v * lanes<T>, 1);
      }
    }
  }

  // One step of depth.
  HWY_INLINE void add_products(const T* a, std::int64_t a_stride, const T* b) {
    hn::Vec<D> row[Vectors];
    REEL_UNROLLED for (int v = 0; v < Vectors; ++v) row[v] = hn::Load(D(), b + v * lanes<T>);
    REEL_UNROLLED for (int r = 0; r < Rows; ++r) {
      const auto factor = hn::Set(D(), a[r * a_stride]);
      REEL_UNROLLED for (int v = 0; v < Vectors; ++v) {
        sums_[r][v] = hn::MulAdd(factor, row[v], sums_[r][v]);
      }
    }
  }

  HWY_INLINE void store(T* c, std::int64_t c_stride, bool accumulate) const {
    REEL_UNROLLED for (int r = 0; r < Rows; ++r, c += c_stride) {
      REEL_UNROLLED for (int v = 0; v < Vectors; ++v) {
        T* to = c + v * lanes<T>;
        hn::StoreU(accumulate ? sums_[r][v] + hn::LoadU(D(), to) : sums_[r][v], D(), to);
      }
    }
  }

 private:
  using D = hn::ScalableTag<T>;
  hn::Vec<D> sums_[Rows][Vectors];
};

// A part of a product that whole tiles cover.
template <class T, int Rows, int Vectors>
void multiply_tiles(const PanelProduct<T>& product) {
  const std::int64_t a_stride = product.a.row_stride;
  const std::int64_t a_step = product.a.column_stride;
  for (std::int64_t row = 0; row < product.rows; row += Rows) {
    const T* b = product.panels;
    for (std::int64_t column = 0; column < product.columns; column += width<T>) {
      T* c = product.c + row * product.c_stride + column;
      Tile<T, Rows, Vectors> tile(c, product.c_stride);
      const T* a = product.a.data + row * a_stride;
      const T* const end = b + product.depth * width<T>;
      if (product.lookahead != nullptr && !product.lookahead->done()) {
        Lookahead ahead = *product.lookahead;
        REEL_ROLLED while (end - b >= 4 * width<T>) {
          ahead.prefetch_line();
          REEL_ROLLED for (const T* stop = b + 4 * width<T>; b != stop; b += width<T>) {
            tile.add_products(a, a_stride, b);
            a += a_step;
          }
        }
        *product.lookahead = ahead;
      }
      _Pragma("GCC unroll 4") for (; b != end; a += a_step, b += width<T>) {
        tile.add_products(a, a_stride, b);
      }
      tile.store(c, product.c_stride, product.accumulate);
    }
  }
}

template <class T, int... Index>
constexpr auto tile_table(std::integer_sequence<int, Index...>) {
  return std::array{&multiply_tiles<T, Index / panel_vectors + 1, Index % panel_vectors + 1>...};
}

template <class T>
auto tiles_of(std::int64_t rows, std::int64_t vectors) {
  static constexpr auto table =
      tile_table<T>(std::make_integer_sequence<int, band_rows * panel_vectors>());
  return table[(rows - 1) * panel_vectors + vectors - 1];
}

// A last panel that ends within a vector goes through a buffer.
template <class T>
void multiply_ragged(const PanelProduct<T>& product, std::int64_t band) {
  T buffer[band_rows][width<T>];
  PanelProduct<T> tile = product;
  tile.c = buffer[0];
  tile.c_stride = width<T>;
  tile.rows = band;
  tile.accumulate = false;
  for (std::int64_t first = 0; first < product.rows; first += band) {
    tile.a = product.a.from(first, 0);
    tiles_of<T>(band, product.columns / lanes<T> + 1)(tile);
    for (std::int64_t r = 0; r < band; ++r) {
      T* c = product.c + (first + r) * product.c_stride;
      for (std::int64_t j = 0; j < product.columns; ++j) {
        c[j] = product.accumulate ? buffer[r][j] + c[j] : buffer[r][j];
      }
    }
  }
}

// `rows` rows from `first` on, in bands of `band`.
template <class T>
HWY_INLINE void multiply_bands(PanelProduct<T> part, std::int64_t first, std::int64_t rows,
                               std::int64_t band) {
  if (rows == 0) return;
  const std::int64_t rest = part.columns % width<T>;
  part.c += first * part.c_stride;
  part.a = part.a.from(first, 0);
  part.rows = rows;
  part.columns -= rest;
  if (part.columns > 0) tiles_of<T>(band, panel_vectors)(part);
  if (rest == 0) return;

  part.c += part.columns;
  part.panels += part.columns * part.depth;
  part.columns = rest;
  if (rest % lanes<T> == 0) return tiles_of<T>(band, rest / lanes<T>)(part);
  multiply_ragged(part, band);
}

template <class T>
void multiply(const PanelProduct<T>& product) {
  // A band of one or two rows has too few sums to hide the latency: 8 rows go as 4 + 4.
  std::int64_t rest = product.rows % band_rows;
  const bool halve = product.rows > band_rows && (rest == 1 || rest == 2);
  const std::int64_t whole = product.rows - rest - (halve ? band_rows : 0);
  const std::int64_t half = halve ? 4 : 0;
  rest = product.rows - whole - half;
  multiply_bands(product, 0, whole, band_rows);
  multiply_bands(product, whole, half, half);
  multiply_bands(product, whole + half, rest, rest);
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
