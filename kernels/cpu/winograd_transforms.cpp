#include "cpu/winograd_transforms.h"

#include <algorithm>
#include <tuple>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/winograd_transforms.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace reel::kernels::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Vector = hn::Vec<hn::ScalableTag<T>>;
template <class T>
constexpr std::int64_t lanes = hn::MaxLanes(hn::ScalableTag<T>());

template <class V>
HWY_INLINE V constant(double value) {
  return hn::Set(hn::DFromV<V>(), static_cast<hn::TFromV<V>>(value));
}

// factor * a + b
template <class V>
HWY_INLINE V scaled_add(double factor, V a, V b) {
  return hn::MulAdd(constant<V>(factor), a, b);
}

// The transforms along one side, for the interpolation points 0, 1, -1, 2, -2 and infinity.

struct Input {
  static constexpr int cells = 6;
  template <class V>
  static HWY_INLINE void apply(const V (&d)[6], V (&out)[6]) {
    const V even1 = scaled_add(-4, d[2], d[4]);
    const V odd1 = scaled_add(-4, d[1], d[3]);
    const V even2 = d[4] - d[2];
    const V odd2 = d[3] - d[1];
    out[0] = scaled_add(4, d[0] - d[2], even2);
    out[1] = even1 + odd1;
    out[2] = even1 - odd1;
    out[3] = scaled_add(2, odd2, even2);
    out[4] = scaled_add(-2, odd2, even2);
    out[5] = scaled_add(-4, odd2, d[5] - d[3]);
  }
};

struct Filter {
  static constexpr int cells = 3;
  template <class V>
  static HWY_INLINE void apply(const V (&g)[3], V (&out)[6]) {
    const V even1 = (g[0] + g[2]) * constant<V>(-1.0 / 6);
    const V even2 = scaled_add(4, g[2], g[0]) * constant<V>(1.0 / 24);
    out[0] = g[0] * constant<V>(0.25);
    out[1] = scaled_add(-1.0 / 6, g[1], even1);
    out[2] = scaled_add(1.0 / 6, g[1], even1);
    out[3] = scaled_add(1.0 / 12, g[1], even2);
    out[4] = scaled_add(-1.0 / 12, g[1], even2);
    out[5] = g[2];
  }
};

struct Output {
  static constexpr int cells = 4;
  template <class V>
  static HWY_INLINE void apply(const V (&m)[6], V (&out)[4]) {
    const V sum1 = m[1] + m[2];
    const V difference1 = m[1] - m[2];
    const V sum2 = m[3] + m[4];
    const V difference2 = m[3] - m[4];
    out[0] = m[0] + sum1 + sum2;
    out[1] = scaled_add(2, difference2, difference1);
    out[2] = scaled_add(4, sum2, sum1);
    out[3] = scaled_add(8, difference2, difference1) + m[5];
  }
};

struct OutputAdjoint {
  static constexpr int cells = 4;
  template <class V>
  static HWY_INLINE void apply(const V (&y)[4], V (&out)[6]) {
    const V even1 = y[0] + y[2];
    const V odd1 = y[1] + y[3];
    const V even2 = scaled_add(4, y[2], y[0]);
    const V odd2 = scaled_add(4, y[3], y[1]);
    out[0] = y[0];
    out[1] = even1 + odd1;
    out[2] = even1 - odd1;
    out[3] = scaled_add(2, odd2, even2);
    out[4] = scaled_add(-2, odd2, even2);
    out[5] = y[3];
  }
};

struct FilterAdjoint {
  static constexpr int cells = 3;
  template <class V>
  static HWY_INLINE void apply(const V (&u)[6], V (&out)[3]) {
    const V sum1 = (u[1] + u[2]) * constant<V>(-1.0 / 6);
    const V sum2 = u[3] + u[4];
    out[0] = scaled_add(0.25, u[0], scaled_add(1.0 / 24, sum2, sum1));
    out[1] = scaled_add(1.0 / 12, u[3] - u[4], (u[2] - u[1]) * constant<V>(1.0 / 6));
    out[2] = scaled_add(1.0 / 6, sum2, sum1) + u[5];
  }
};

#define REEL_UNROLLED _Pragma("GCC unroll 6")

// One vector of channels: down the columns, then along the rows.
template <class Transform, class T>
HWY_INLINE void vector_to_points(const Cells<const T>& cells, std::int64_t channel, T* points,
                                 std::int64_t point_stride) {
  constexpr int side = Transform::cells;
  const hn::ScalableTag<T> d;
  Vector<T> columns[side][6];
  REEL_UNROLLED for (int j = 0; j < side; ++j) {
    Vector<T> column[side];
    REEL_UNROLLED for (int i = 0; i < side; ++i) {
      const T* cell = cells[i * side + j];
      column[i] = cell ? hn::LoadU(d, cell + channel) : hn::Zero(d);
    }
    Transform::apply(column, columns[j]);
  }
  REEL_UNROLLED for (int i = 0; i < 6; ++i) {
    Vector<T> row[side];
    Vector<T> result[6];
    REEL_UNROLLED for (int j = 0; j < side; ++j) row[j] = columns[j][i];
    Transform::apply(row, result);
    REEL_UNROLLED for (int j = 0; j < 6; ++j, points += point_stride) {
      hn::Store(result[j], d, points);
    }
  }
}

template <class Transform, class T>
HWY_INLINE void vector_to_cells(const T* points, std::int64_t point_stride, const Cells<T>& cells,
                                std::int64_t channel, bool accumulate) {
  constexpr int side = Transform::cells;
  const hn::ScalableTag<T> d;
  Vector<T> rows[6][side];
  REEL_UNROLLED for (auto& result : rows) {
    Vector<T> row[6];
    REEL_UNROLLED for (int j = 0; j < 6; ++j, points += point_stride) row[j] = hn::Load(d, points);
    Transform::apply(row, result);
  }
  REEL_UNROLLED for (int j = 0; j < side; ++j) {
    Vector<T> column[6];
    Vector<T> result[side];
    REEL_UNROLLED for (int i = 0; i < 6; ++i) column[i] = rows[i][j];
    Transform::apply(column, result);
    REEL_UNROLLED for (int i = 0; i < side; ++i) {
      T* cell = cells[i * side + j];
      if (cell == nullptr) continue;
      cell += channel;
      hn::StoreU(accumulate ? result[i] + hn::LoadU(d, cell) : result[i], d, cell);
    }
  }
}

// Channels that do not fill a last vector go through a buffer, in both directions.

template <class Transform, class T>
void to_points(const Cells<const T>& cells, std::int64_t first, std::int64_t count, T* points,
               std::int64_t point_stride) {
  const std::int64_t whole = count / lanes<T> * lanes<T>;
  for (std::int64_t c = 0; c < whole; c += lanes<T>) {
    vector_to_points<Transform>(cells, first + c, points + c, point_stride);
  }
  if (whole == count) return;

  T buffer[winograd_points][lanes<T>] = {};
  Cells<const T> buffered{};
  for (int i = 0; i < Transform::cells * Transform::cells; ++i) {
    if (cells[i]) std::copy_n(cells[i] + first + whole, count - whole, buffer[i]);
    buffered[i] = buffer[i];
  }
  to_points<Transform>(buffered, 0, lanes<T>, points + whole, point_stride);
}

template <class Transform, class T>
void to_cells(const T* points, std::int64_t point_stride, const Cells<T>& cells, std::int64_t first,
              std::int64_t count, bool accumulate) {
  const std::int64_t whole = count / lanes<T> * lanes<T>;
  for (std::int64_t c = 0; c < whole; c += lanes<T>) {
    vector_to_cells<Transform>(points + c, point_stride, cells, first + c, accumulate);
  }
  if (whole == count) return;

  constexpr int used = Transform::cells * Transform::cells;
  T buffer[used][lanes<T>];
  Cells<T> buffered{};
  for (int i = 0; i < used; ++i) buffered[i] = buffer[i];
  to_cells<Transform>(points + whole, point_stride, buffered, 0, lanes<T>, false);
  for (int i = 0; i < used; ++i) {
    for (std::int64_t c = whole; cells[i] && c < count; ++c) {
      T& value = cells[i][first + c];
      value = accumulate ? buffer[i][c - whole] + value : buffer[i][c - whole];
    }
  }
}

template <class T>
WinogradTransforms<T> transforms() {
  return {.input = to_points<Input, T>,
          .filter = to_points<Filter, T>,
          .output = to_cells<Output, T>,
          .output_adjoint = to_points<OutputAdjoint, T>,
          .filter_adjoint = to_cells<FilterAdjoint, T>};
}

std::tuple<WinogradTransforms<float>, WinogradTransforms<double>> both_transforms() {
  return {transforms<float>(), transforms<double>()};
}

}  // namespace
}  // namespace reel::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reel::kernels::cpu {

HWY_EXPORT(both_transforms);

template <class T>
WinogradTransforms<T> WinogradTransforms<T>::get() {
  return std::get<WinogradTransforms>(HWY_DYNAMIC_DISPATCH(both_transforms)());
}

template struct WinogradTransforms<float>;
template struct WinogradTransforms<double>;

}  // namespace reel::kernels::cpu
#endif
