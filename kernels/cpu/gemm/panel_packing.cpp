#include <tuple>
#include <type_traits>

#include "reel/core/integers.h"

#include "cpu/gemm/panels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/gemm/panel_packing.cpp"
#include <hwy/foreach_target.h>

#include "cpu/gemm/panel_vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reel::kernels::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET != HWY_SCALAR
// The vector's 128-bit blocks come from the columns j, j + 4, and so on.
template <class D, class Column>
HWY_INLINE hn::Vec<D> load_blocks(D d, const Column& column, std::int64_t j) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return hn::LoadU(d, column(j));
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks(half, column, j + hn::MaxLanes(half)),
                       load_blocks(half, column, j));
  }
}

// One vector of a panel from `count` columns that are runs in memory: a 4 x 4 transpose in each
// block. The last four steps of depth may overlap those before.
template <bool Whole>
void transpose_columns(const float* from, std::int64_t stride, std::int64_t count,
                       std::int64_t depth, float* panel, std::int64_t panel_row) {
  const hn::ScalableTag<float> d;
  for (std::int64_t top = 0; top < depth; top += 4) {
    const std::int64_t k = std::min(top, depth - 4);
    const auto column = [=](std::int64_t j) {
      return from + (Whole ? j : std::min(j, count - 1)) * stride + k;
    };
    const auto v0 = load_blocks(d, column, 0);
    const auto v1 = load_blocks(d, column, 1);
    const auto v2 = load_blocks(d, column, 2);
    const auto v3 = load_blocks(d, column, 3);
    const auto low02 = hn::InterleaveLower(d, v0, v2);
    const auto low13 = hn::InterleaveLower(d, v1, v3);
    const auto high02 = hn::InterleaveUpper(d, v0, v2);
    const auto high13 = hn::InterleaveUpper(d, v1, v3);
    const hn::Vec<decltype(d)> rows[] = {
        hn::InterleaveLower(d, low02, low13), hn::InterleaveUpper(d, low02, low13),
        hn::InterleaveLower(d, high02, high13), hn::InterleaveUpper(d, high02, high13)};
    for (int r = 0; r < 4; ++r) {
      hn::Store(Whole ? rows[r] : hn::IfThenElseZero(hn::FirstN(d, count), rows[r]), d,
                panel + (k + r) * panel_row);
    }
  }
}
#endif

// One vector of a panel, from the first `count` columns of b.
template <class T>
void pack_vector(Matrix<const T> b, std::int64_t depth, std::int64_t count, T* panel,
                 std::int64_t panel_row) {
  const hn::ScalableTag<T> d;
  if (b.column_stride == 1) {
    for (std::int64_t k = 0; k < depth; ++k) {
      hn::Store(load_first(b.from(k, 0).data, count), d, panel + k * panel_row);
    }
    return;
  }
#if HWY_TARGET != HWY_SCALAR
  if constexpr (std::is_same_v<T, float>) {
    if (b.row_stride == 1 && depth >= 4) {
      const auto transpose = count == lanes<T> ? transpose_columns<true> : transpose_columns<false>;
      return transpose(b.data, b.column_stride, count, depth, panel, panel_row);
    }
  }
#endif
  for (std::int64_t k = 0; k < depth; ++k) {
    for (std::int64_t j = 0; j < lanes<T>; ++j) {
      panel[k * panel_row + j] = j < count ? *b.from(k, j).data : T(0);
    }
  }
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
PanelMatrix<T> pack(Matrix<const T> b, std::int64_t depth, std::int64_t columns, T* panels) {
  const std::int64_t panel_row = std::min(round_up(columns, lanes<T>), width<T>);
  const std::int64_t whole = b.column_stride == 1 ? columns / width<T> * width<T> : 0;
  if (whole > 0) pack_panels_from_rows(b, depth, whole, panels);
  for (std::int64_t j = whole; j < columns; j += lanes<T>) {
    T* vector = panels + j / width<T> * width<T> * depth + j % width<T>;
    pack_vector(b.from(0, j), depth, std::min(lanes<T>, columns - j), vector, panel_row);
  }
  return {panels, panel_row, depth * panel_row};
}

std::tuple<Panels<float>::Pack, Panels<double>::Pack> both_packers() {
  return {pack<float>, pack<double>};
}

}  // namespace
}  // namespace reel::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reel::kernels::cpu {

HWY_EXPORT(both_packers);

template <class T>
auto Panels<T>::packer() -> Pack {
  return std::get<Pack>(HWY_DYNAMIC_DISPATCH(both_packers)());
}

template Panels<float>::Pack Panels<float>::packer();
template Panels<double>::Pack Panels<double>::packer();

}  // namespace reel::kernels::cpu
#endif
