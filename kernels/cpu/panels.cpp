#include "cpu/panels.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "reel/core/integers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/panels.cpp"
#include <hwy/foreach_target.h>

#include "cpu/panel_vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reel::kernels::cpu::HWY_NAMESPACE {
namespace {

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

  // Only `last` lanes of each row's last vector are in c.
  template <bool Ragged>
  HWY_INLINE void store(T* c, std::int64_t c_stride, bool accumulate, const T* bias,
                        std::int64_t last) const {
    REEL_UNROLLED for (int v = 0; v < Vectors; ++v) {
      const bool is_cut = Ragged && v == Vectors - 1;
      const auto load = [=](const T* from) {
        return is_cut ? load_first(from, last) : hn::LoadU(D(), from);
      };
      const auto offset = bias ? load(bias + v * lanes<T>) : hn::Zero(D());
      T* to = c + v * lanes<T>;
      REEL_UNROLLED for (int r = 0; r < Rows; ++r, to += c_stride) {
        const auto sum = (accumulate ? sums_[r][v] + load(to) : sums_[r][v]) + offset;
        is_cut ? store_first(sum, to, last) : hn::StoreU(sum, D(), to);
      }
    }
  }

 private:
  using D = hn::ScalableTag<T>;
  hn::Vec<D> sums_[Rows][Vectors];
};

// A part of a product that tiles of one size cover. The last may end within a vector.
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
      const T* bias = product.bias ? product.bias + column : nullptr;
      const std::int64_t last = product.columns - column - (Vectors - 1) * lanes<T>;
      if (last < lanes<T>) {
        tile.template store<true>(c, product.c_stride, product.accumulate, bias, last);
      } else {
        tile.template store<false>(c, product.c_stride, product.accumulate, bias, last);
      }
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
  if (part.bias) part.bias += part.columns;
  part.columns = rest;
  tiles_of<T>(band, ceil_div(rest, lanes<T>))(part);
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

std::tuple<Panels<float>, Panels<double>> both_panels() {
  return {{lanes<float>, width<float>, Panels<float>::packer(), multiply<float>},
          {lanes<double>, width<double>, Panels<double>::packer(), multiply<double>}};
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

template Panels<float> Panels<float>::get();
template Panels<double> Panels<double>::get();

}  // namespace reel::kernels::cpu
#endif
