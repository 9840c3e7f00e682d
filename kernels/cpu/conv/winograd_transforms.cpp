#include "cpu/conv/winograd_transforms.h"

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
    const V even_a = scaled_add(-b * b, d[2], d[4]), odd_a = scaled_add(-b * b, d[1], d[3]);
    const V even_b = scaled_add(-a * a, d[2], d[4]), odd_b = scaled_add(-a * a, d[1], d[3]);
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
    constexpr double at_a = 2 * a * a * (a * a - b * b), at_b = 2 * b * b * (b * b - a * a);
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

// One vector of channels: down the columns, then along the rows.
template <class Transform, class T>
HWY_INLINE void vector_to_points(Cells<const T> cells, Points<T> points) {
  constexpr int side = Transform::cells;
  const hn::ScalableTag<T> d;
  Vector<T> columns[side][6];
  REEL_UNROLLED for (int j = 0; j < side; ++j) {
    Vector<T> column[side];
    REEL_UNROLLED for (int i = 0; i < side; ++i) {
      column[i] = cells.has(i, j) ? hn::LoadU(d, cells.at(i, j)) : hn::Zero(d);
    }
    Transform::to_points(column, columns[j]);
  }
  REEL_UNROLLED for (int i = 0; i < 6; ++i) {
    Vector<T> row[side];
    Vector<T> result[6];
    REEL_UNROLLED for (int j = 0; j < side; ++j) row[j] = columns[j][i];
    Transform::to_points(row, result);
    REEL_UNROLLED for (int j = 0; j < 6; ++j, points.data += points.stride) {
      hn::Store(result[j], d, points.data);
    }
  }
}

template <class Transform, class T>
HWY_INLINE void vector_to_cells(Points<const T> points, Cells<T> cells, Finish<T> finish) {
  constexpr int side = Transform::cells;
  const hn::ScalableTag<T> d;
  Vector<T> rows[6][side];
  REEL_UNROLLED for (auto& result : rows) {
    Vector<T> row[6];
    REEL_UNROLLED for (int j = 0; j < 6; ++j, points.data += points.stride) {
      row[j] = hn::Load(d, points.data);
    }
    Transform::to_cells(row, result);
  }
  const Vector<T> bias = finish.bias ? hn::LoadU(d, finish.bias) : hn::Zero(d);
  REEL_UNROLLED for (int j = 0; j < side; ++j) {
    Vector<T> column[6];
    Vector<T> result[side];
    REEL_UNROLLED for (int i = 0; i < 6; ++i) column[i] = rows[i][j];
    Transform::to_cells(column, result);
    REEL_UNROLLED for (int i = 0; i < side; ++i) {
      if (!cells.has(i, j)) continue;
      T* cell = cells.at(i, j);
      Vector<T> sum = (finish.accumulate ? result[i] + hn::LoadU(d, cell) : result[i]) + bias;
      if (finish.mask) {
        sum =
            hn::IfThenZeroElse(hn::LoadU(d, finish.mask + cells.offset(i, j)) == hn::Zero(d), sum);
      }
      hn::StoreU(finish.relu ? without_negatives(sum) : sum, d, cell);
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
HWY_NOINLINE void to_points(const Cells<const T>& cells, std::int64_t channels, Points<T> points) {
  const std::int64_t whole = channels / lanes<T> * lanes<T>;
  for (std::int64_t c = 0; c < whole; c += lanes<T>) {
    vector_to_points<Transform>(cells.from_channel(c), Points<T>{points.data + c, points.stride});
  }
  if (whole == channels) return;
  Tail<T, Transform::cells> tail(cells.from_channel(whole), channels - whole);
  to_points<Transform, T>(tail.like(cells), lanes<T>, {points.data + whole, points.stride});
}

template <class Transform, class T>
HWY_NOINLINE void to_cells(Points<const T> points, std::int64_t channels, const Cells<T>& cells,
                           const Finish<T>& finish) {
  const std::int64_t whole = channels / lanes<T> * lanes<T>;
  Finish<T> from = finish;
  for (std::int64_t c = 0; c < whole; c += lanes<T>, points.data += lanes<T>) {
    vector_to_cells<Transform>(points, cells.from_channel(c), from);
    if (from.bias) from.bias += lanes<T>;
  }
  if (whole == channels) return;

  T bias[lanes<T>];
  if (from.bias) hn::StoreU(load_first(from.bias, channels - whole), hn::ScalableTag<T>(), bias);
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
