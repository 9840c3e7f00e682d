#include "cpu/conv/winograd_transforms.h"

#include <bit>
#include <optional>
#include <tuple>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/conv/winograd_transforms.cpp"
#include <hwy/foreach_target.h>

#include "cpu/gemm/panel_vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reel::kernels::cpu::HWY_NAMESPACE {
namespace {

template <class T>
using Vector = hn::Vec<hn::ScalableTag<T>>;

template <class V>
HWY_INLINE V constant(double value) {
  return hn::Set(hn::DFromV<V>(), static_cast<hn::TFromV<V>>(value));
}

// factor * x + y
template <class V>
HWY_INLINE V scaled_add(double factor, V x, V y) {
  return hn::MulAdd(constant<V>(factor), x, y);
}

// The transforms along one side, for the interpolation points 0, a, -a, b, -b and infinity. Points
// that lie as near to 1 as these magnify rounding errors less than half as much as 1 and 2 do.
constexpr double a = 2.0 / 3, b = 1 / a;

constexpr double powers_of_a[] = {1, a, a* a, a* a* a, a* a* a* a};
constexpr double powers_of_b[] = {1, b, b* b, b* b* b, b* b* b* b};

struct Input {
  static constexpr int cells = 6;
  template <class V>
  static HWY_INLINE void to_points(const V (&d)[6], V (&out)[6]) {
    const V even_a = scaled_add(-b * b, d[2], d[4]);
    const V odd_a = scaled_add(-b * b, d[1], d[3]);
    const V even_b = scaled_add(-a * a, d[2], d[4]);
    const V odd_b = scaled_add(-a * a, d[1], d[3]);
    out[0] = scaled_add(-a * a, d[2], d[0] + even_a);
    out[1] = scaled_add(a, odd_a, even_a);
    out[2] = scaled_add(-a, odd_a, even_a);
    out[3] = scaled_add(b, odd_b, even_b);
    out[4] = scaled_add(-b, odd_b, even_b);
    out[5] = scaled_add(-a * a, odd_a, scaled_add(-b * b, d[3], d[5]));
  }
};

// The values of the polynomial whose coefficients are the cells, and the transpose of that.
template <int Count>
struct Polynomial {
  static constexpr int cells = Count;

  template <class V>
  static HWY_INLINE void to_points(const V (&c)[Count], V (&out)[6]) {
    V at_a[] = {c[0], c[1]};  // the even and the odd powers
    V at_b[] = {c[0], c[1]};
    REEL_UNROLLED for (int k = 2; k < Count; ++k) {
      at_a[k % 2] = scaled_add(powers_of_a[k - k % 2], c[k], at_a[k % 2]);
      at_b[k % 2] = scaled_add(powers_of_b[k - k % 2], c[k], at_b[k % 2]);
    }
    out[0] = c[0];
    out[1] = scaled_add(a, at_a[1], at_a[0]);
    out[2] = scaled_add(-a, at_a[1], at_a[0]);
    out[3] = scaled_add(b, at_b[1], at_b[0]);
    out[4] = scaled_add(-b, at_b[1], at_b[0]);
    out[5] = c[Count - 1];
  }

  template <class V>
  static HWY_INLINE void to_cells(const V (&m)[6], V (&out)[Count]) {
    const V at_a[] = {m[1] + m[2], m[1] - m[2]};
    const V at_b[] = {m[3] + m[4], m[3] - m[4]};
    out[0] = m[0] + at_a[0] + at_b[0];
    REEL_UNROLLED for (int k = 1; k < Count; ++k) {
      const V first = k + 1 < Count ? constant<V>(powers_of_a[k]) * at_a[k % 2]
                                    : scaled_add(powers_of_a[k], at_a[k % 2], m[5]);
      out[k] = scaled_add(powers_of_b[k], at_b[k % 2], first);
    }
  }
};

// The filter's side carries the denominators of the interpolation.
template <int Taps>
struct Filter {
  static constexpr int cells = Taps;

  template <class V>
  static HWY_INLINE void scale(const V (&in)[6], V (&out)[6]) {
    constexpr double at_a = 2 * a * a * (a * a - b * b);
    constexpr double at_b = 2 * b * b * (b * b - a * a);
    constexpr double denominators[] = {1, at_a, at_a, at_b, at_b};
    REEL_UNROLLED for (int p = 0; p < 5; ++p) out[p] = in[p] * constant<V>(1 / denominators[p]);
    out[5] = in[5];
  }
  template <class V>
  static HWY_INLINE void to_points(const V (&g)[Taps], V (&out)[6]) {
    Polynomial<Taps>::to_points(g, out);
    scale(out, out);
  }
  template <class V>
  static HWY_INLINE void to_cells(const V (&u)[6], V (&out)[Taps]) {
    V scaled[6];
    scale(u, scaled);
    Polynomial<Taps>::to_cells(scaled, out);
  }
};

// Else the compiler works out all 36 addresses beforehand, and keeps them on the stack.
template <class T>
HWY_INLINE void advance(T*& pointer, std::int64_t step) {
  pointer += step;
  asm("" : "+r"(pointer));
}

// Along the rows, then down the columns. In place of a column outside the image, another is read
// and masked, which spares a branch for each cell.
template <class Transform, class T>
HWY_INLINE void vectors_to_points(Cells<const T> cells, std::int64_t channels, Points<T> points) {
  constexpr int side = Transform::cells;
  const hn::ScalableTag<T> d;
  std::int64_t offsets[side];
  hn::Mask<decltype(d)> inside[side];
  REEL_UNROLLED for (int j = 0; j < side; ++j) {
    const std::int64_t has = cells.columns >> j & 1;
    offsets[j] = (has != 0 ? j : std::countr_zero(cells.columns)) * cells.column_stride;
    inside[j] = hn::FirstN(d, has * lanes<T>);
  }
  for (std::int64_t c = 0; c < channels; c += lanes<T>) {
    Vector<T> rows[side][6];
    std::int64_t at = cells.first + c;
    REEL_UNROLLED for (int i = 0; i < side; ++i, at += cells.row_stride) {
      if (HWY_UNLIKELY((cells.rows >> i & 1) == 0)) {
        REEL_UNROLLED for (auto& point : rows[i]) point = hn::Zero(d);
        continue;
      }
      Vector<T> row[side];
      asm("" : "+r"(at));
      REEL_UNROLLED for (int j = 0; j < side; ++j) {
        row[j] = hn::IfThenElseZero(inside[j], hn::LoadU(d, cells.data + at + offsets[j]));
      }
      REEL_UNROLLED for (int j = std::max(side - 4, 0); j < side; ++j) {
        __builtin_prefetch(cells.data + at + cells.ahead + j * cells.column_stride);
      }
      Transform::to_points(row, rows[i]);
    }
    T* to = points.data + c;
    REEL_UNROLLED for (int j = 0; j < 6; ++j) {
      Vector<T> column[side];
      Vector<T> result[6];
      REEL_UNROLLED for (int i = 0; i < side; ++i) column[i] = rows[i][j];
      Transform::to_points(column, result);
      REEL_UNROLLED for (int i = 0; i < 6; ++i, advance(to, points.stride))
          hn::Store(result[i], d, to);
    }
  }
}

// The way back. The cells inside the image start at the first. A column outside it goes to the
// place of the first, before that is written.
template <class Transform, class T>
HWY_INLINE void vectors_to_cells(Points<const T> points, std::int64_t channels, Cells<T> cells,
                                 Finish<T> finish) {
  constexpr int side = Transform::cells;
  const hn::ScalableTag<T> d;
  std::int64_t offsets[side];
  REEL_UNROLLED for (int j = 0; j < side; ++j) offsets[j] =
      (cells.columns >> j & 1) * j * cells.column_stride;
  for (std::int64_t c = 0; c < channels; c += lanes<T>) {
    Vector<T> columns[6][side];
    const T* from = points.data + c;
    REEL_UNROLLED for (auto& result : columns) {
      Vector<T> column[6];
      REEL_UNROLLED for (int i = 0; i < 6; ++i, advance(from, points.stride)) column[i] =
          hn::Load(d, from);
      Transform::to_cells(column, result);
    }
    std::int64_t at = cells.first + c;
    REEL_UNROLLED for (int i = 0; i < side; ++i, at += cells.row_stride) {
      if (HWY_UNLIKELY((cells.rows >> i & 1) == 0)) break;
      Vector<T> row[6];
      Vector<T> sums[side];
      REEL_UNROLLED for (int j = 0; j < 6; ++j) row[j] = columns[j][i];
      Transform::to_cells(row, sums);
      asm("" : "+r"(at));
      REEL_UNROLLED for (int j = 0; j < side; ++j)
          __builtin_prefetch(cells.data + at + cells.ahead + offsets[j], 1);
      if (finish.accumulate) {
        REEL_UNROLLED for (int j = 0; j < side; ++j) sums[j] +=
            hn::LoadU(d, cells.data + at + offsets[j]);
      }
      if (finish.bias) {
        REEL_UNROLLED for (auto& sum : sums) sum += hn::LoadU(d, finish.bias + c);
      }
      if (finish.relu) {
        REEL_UNROLLED for (auto& sum : sums) sum = without_negatives(sum);
      }
      if (finish.mask) {
        REEL_UNROLLED for (int j = 0; j < side; ++j) {
          __builtin_prefetch(finish.mask + at + cells.ahead + offsets[j]);
          sums[j] = hn::IfThenZeroElse(hn::LoadU(d, finish.mask + at + offsets[j]) == hn::Zero(d),
                                       sums[j]);
        }
      }
      REEL_UNROLLED for (int j = side - 1; j >= 0; --j)
          hn::StoreU(sums[j], d, cells.data + at + offsets[j]);
    }
  }
}

// Channels that do not fill a last vector go through a buffer of whole vectors.
template <class T, int Side>
struct Tail {
  template <class From>
  Tail(const Cells<From>& from, std::int64_t count) {
    REEL_ROLLED for (int at = 0; at < Side * Side; ++at) {
      if (!from.has(at / Side, at % Side)) continue;
      hn::StoreU(load_first(from.at(at / Side, at % Side), count), hn::ScalableTag<T>(),
                 values + at * lanes<T>);
    }
  }
  template <class As>
  Cells<As> like(const Cells<As>& cells) {
    return {values, 0, Side * lanes<T>, lanes<T>, cells.rows, cells.columns};
  }
  void copy_to(const Cells<T>& to, std::int64_t count) const {
    REEL_ROLLED for (int at = 0; at < Side * Side; ++at) {
      if (!to.has(at / Side, at % Side)) continue;
      store_first(hn::LoadU(hn::ScalableTag<T>(), values + at * lanes<T>),
                  to.at(at / Side, at % Side), count);
    }
  }

  alignas(64) T values[Side * Side * lanes<T>];
};

template <class Transform, class T>
void to_points(const Cells<const T>& cells, std::int64_t channels, Points<T> points);

template <class Transform, class T>
HWY_NOINLINE void tail_to_points(const Cells<const T>& cells, std::int64_t count,
                                 Points<T> points) {
  Tail<T, Transform::cells> tail(cells, count);
  to_points<Transform, T>(tail.like(cells), lanes<T>, points);
}

template <class Transform, class T>
HWY_NOINLINE void to_points(const Cells<const T>& cells, std::int64_t channels, Points<T> points) {
  const std::int64_t whole = channels / lanes<T> * lanes<T>;
  vectors_to_points<Transform>(cells, whole, points);
  if (whole < channels)
    tail_to_points<Transform>(cells.from_channel(whole), channels - whole,
                              Points<T>{points.data + whole, points.stride});
}

template <class Transform, class T>
HWY_NOINLINE void to_cells(Points<const T> points, std::int64_t channels, const Cells<T>& cells,
                           const Finish<T>& finish) {
  const std::int64_t whole = channels / lanes<T> * lanes<T>;
  vectors_to_cells<Transform>(points, whole, cells, finish);
  if (HWY_LIKELY(whole == channels)) return;

  points.data += whole;
  Finish<T> from = finish;
  T bias[lanes<T>];
  if (from.bias)
    hn::StoreU(load_first(from.bias + whole, channels - whole), hn::ScalableTag<T>(), bias);
  if (from.bias) from.bias = bias;
  Tail<T, Transform::cells> tail(cells.from_channel(whole), channels - whole);
  std::optional<Tail<T, Transform::cells>> mask;
  if (from.mask) {
    from.mask = mask.emplace(cells.from_channel(whole).of(from.mask), channels - whole).values;
  }
  to_cells<Transform, T>(points, lanes<T>, tail.like(cells), from);
  tail.copy_to(cells.from_channel(whole), channels - whole);
}

template <class T, int Taps>
WinogradTransforms<T> transforms() {
  using Output = Polynomial<7 - Taps>;
  return {.input = to_points<Input, T>,
          .filter = to_points<Filter<Taps>, T>,
          .output = to_cells<Output, T>,
          .output_adjoint = to_points<Output, T>,
          .filter_adjoint = to_cells<Filter<Taps>, T>};
}

std::tuple<WinogradTransforms<float>, WinogradTransforms<double>> both_transforms(
    std::int64_t filter_side) {
  if (filter_side == 3) return {transforms<float, 3>(), transforms<double, 3>()};
  return {transforms<float, 5>(), transforms<double, 5>()};
}

}  // namespace
}  // namespace reel::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reel::kernels::cpu {

HWY_EXPORT(both_transforms);

template <class T>
WinogradTransforms<T> WinogradTransforms<T>::get(std::int64_t filter_side) {
  return std::get<WinogradTransforms>(HWY_DYNAMIC_DISPATCH(both_transforms)(filter_side));
}

template struct WinogradTransforms<float>;
template struct WinogradTransforms<double>;

}  // namespace reel::kernels::cpu
#endif
