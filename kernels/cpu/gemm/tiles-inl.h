// The register tile, and a product's division into tiles, for either kind of left-hand matrix.
// Highway includes this once for each instruction set.
#if defined(REEL_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef REEL_TILES_INL_H
#undef REEL_TILES_INL_H
#else
#define REEL_TILES_INL_H
#endif

#include <array>
#include <bit>
#include <utility>

#include "cpu/gemm/panel_vectors-inl.h"
#include "cpu/gemm/panels.h"

HWY_BEFORE_NAMESPACE();
namespace reel::kernels::cpu::HWY_NAMESPACE {

// A band of the left-hand matrix, one column at a time.
template <int Rows, class Left>
class Band;

template <int Rows, class T>
class Band<Rows, Matrix<const T>> {
 public:
  HWY_INLINE Band(Matrix<const T> a, std::int64_t row)
      : a_(a.from(row, 0)), lower_(Rows > band_rows ? a_.from(band_rows, 0).data : nullptr) {}
  HWY_INLINE T operator[](int r) const {
    const T* half = r < band_rows ? a_.data : lower_;  // g++ 12 with UBSan errs if this is inline
    return half[r % band_rows * a_.row_stride];
  }
  HWY_INLINE void advance() {
    a_.data += a_.column_stride;
    if constexpr (Rows > band_rows) {
      lower_ += a_.column_stride;
      asm("" : "+r"(lower_));  // so that both halves share the registers of their offsets
    }
  }

 private:
  Matrix<const T> a_;
  const T* lower_;
};

template <int Rows, class T>
class Band<Rows, OffsetMatrix<T>> {
 public:
  HWY_INLINE Band(OffsetMatrix<T> a, std::int64_t row) : column_(a.columns) {
    REEL_UNROLLED for (int r = 0; r < Rows; ++r) {
      rows_[r] = a.data + a.rows[row + r];
      asm("" : "+r"(rows_[r]));  // or the compiler adds the two offsets anew for each element
    }
  }
  HWY_INLINE T operator[](int r) const { return rows_[r][*column_]; }
  HWY_INLINE void advance() { ++column_; }

 private:
  const T* rows_[Rows];
  const std::int64_t* column_;
};

// Highway cannot emit vdpbf16ps. Only a processor that has it gets here with Pairs.
template <class P, class V>
HWY_INLINE void add_step(V& sum, V a, V b) {
  if constexpr (is_rounded<P>) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  } else {
    sum = hn::MulAdd(a, b, sum);
  }
}

// A Pair travels in the lane of a float.
template <class P, int Rows, int Vectors>
class Tile {
  using T = Scalar<P>;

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
  template <class Band>
  HWY_INLINE void add_products(const Band& a, const P* b) {
    hn::Vec<D> row[Vectors];
    REEL_UNROLLED for (int v = 0; v < Vectors; ++v) {
      row[v] = hn::LoadU(D(), reinterpret_cast<const T*>(b) + v * lanes<T>);
    }
    REEL_UNROLLED for (int r = 0; r < Rows; ++r) {
      const auto factor = hn::Set(D(), std::bit_cast<T>(a[r]));
      REEL_UNROLLED for (int v = 0; v < Vectors; ++v) add_step<P>(sums_[r][v], factor, row[v]);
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
template <int Rows, int Vectors, class P, class Left>
HWY_NOINLINE void multiply_tiles(const PanelGemm<P, Left>& product) {
  using T = Scalar<P>;
  const std::int64_t b_step = product.b.row_stride;
  for (std::int64_t row = 0; row < product.rows; row += Rows) {
    const P* panel = product.b.data;
    for (std::int64_t column = 0; column < product.columns; column += width<T>) {
      T* c = product.c + row * product.c_stride + column;
      Tile<P, Rows, Vectors> tile(c, product.c_stride);
      Band<Rows, Left> a(product.a, row);
      const P* b = std::exchange(panel, panel + product.b.panel_stride);
      std::int64_t steps = steps_in<P>(product.depth);
      if (product.lookahead != nullptr && !product.lookahead->done()) {
        Lookahead ahead = *product.lookahead;
        REEL_ROLLED for (; steps >= Lookahead::period; steps -= Lookahead::period) {
          ahead.prefetch();
          REEL_ROLLED for (int i = 0; i < Lookahead::period; ++i, a.advance(), b += b_step) {
            tile.add_products(a, b);
          }
        }
        *product.lookahead = ahead;
      }
      REEL_ROLLED for (; steps > 0; --steps, a.advance(), b += b_step) tile.add_products(a, b);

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

template <class P, class Left, int... Index>
constexpr auto tile_table(std::integer_sequence<int, Index...>) {
  return std::array{
      &multiply_tiles<Index / panel_vectors + 1, Index % panel_vectors + 1, P, Left>...};
}

// `rows` rows from `first` on, in bands of `band`.
template <class P, class Left>
HWY_INLINE void multiply_bands(PanelGemm<P, Left> part, std::int64_t first, std::int64_t rows,
                               std::int64_t band) {
  static constexpr auto table =
      tile_table<P, Left>(std::make_integer_sequence<int, band_rows * panel_vectors>());
  if (rows == 0) return;
  const auto* by_vectors = &table[(band - 1) * panel_vectors];
  const std::int64_t rest = part.columns % width<Scalar<P>>;
  part.c += first * part.c_stride;
  part.a = part.a.from(first, 0);
  part.rows = rows;
  part.columns -= rest;
  if (part.columns > 0) by_vectors[panel_vectors - 1](part);
  if (rest == 0) return;

  part.c += part.columns;
  part.b.data += part.columns / width<Scalar<P>> * part.b.panel_stride;
  if (part.bias) part.bias += part.columns;
  part.columns = rest;
  by_vectors[ceil_div(rest, lanes<Scalar<P>>) - 1](part);
}

// Columns that fill no more than half a panel leave registers for bands of twice the rows. Returns
// the number of rows that it has made.
template <class P>
HWY_INLINE std::int64_t multiply_narrow(PanelGemm<P> part) {
  const std::int64_t vectors = ceil_div(part.columns, lanes<Scalar<P>>);
  const std::int64_t all = part.rows;
  if (vectors < 1 || vectors > panel_vectors / 2) return 0;
  const auto take = [&]<int Rows>(std::int64_t rows) HWY_ATTR {
    if (rows == 0) return;
    part.rows = rows;
    (vectors == 1 ? multiply_tiles<Rows, 1, P, Matrix<const P>>
                  : multiply_tiles<Rows, panel_vectors / 2, P, Matrix<const P>>)(part);
    part.c += rows * part.c_stride;
    part.a = part.a.from(rows, 0);
  };
  const std::int64_t twelves = (all / 12 - (all > 12 && all % 12 == 4 ? 1 : 0)) * 12;
  const std::int64_t eights = (all - twelves) / 8 * 8;
  take.template operator()<12>(twelves);
  take.template operator()<8>(eights);
  return twelves + eights;
}

template <class P, class Left>
void multiply(const PanelGemm<P, Left>& product) {
  std::int64_t first = 0;
  if constexpr (std::is_same_v<Left, Matrix<const P>>) first = multiply_narrow(product);
  const std::int64_t rows = product.rows - first;
  // A band of one or two rows has too few sums to hide the latency: 8 rows go as 4 + 4.
  std::int64_t rest = rows % band_rows;
  const bool halve = rows > band_rows && (rest == 1 || rest == 2);
  const std::int64_t whole = rows - rest - (halve ? band_rows : 0);
  const std::int64_t half = halve ? 4 : 0;
  rest = rows - whole - half;
  multiply_bands(product, first, whole, band_rows);
  multiply_bands(product, first + whole, half, half);
  multiply_bands(product, first + whole + half, rest, rest);
}

}  // namespace reel::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
