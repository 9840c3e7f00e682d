// What the kernels in Highway share. It includes this once for each instruction set.
#if defined(REEL_PANEL_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef REEL_PANEL_VECTORS_INL_H
#undef REEL_PANEL_VECTORS_INL_H
#else
#define REEL_PANEL_VECTORS_INL_H
#endif

#include <algorithm>
#include <cstdint>

#include <hwy/highway.h>

#define REEL_UNROLLED _Pragma("GCC unroll 12")
#define REEL_ROLLED _Pragma("GCC unroll 1")

HWY_BEFORE_NAMESPACE();
namespace reel::kernels::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// 6 x 4 sums take 24 of 32 registers; 6 x 2 take 12 of AVX2's 16.
constexpr int panel_vectors = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 2 : 4;

template <class T>
constexpr std::int64_t lanes = hn::MaxLanes(hn::ScalableTag<T>());
template <class T>
constexpr std::int64_t width = panel_vectors * lanes<T>;

/// `count` elements, from none to a whole vector, and then zeros. Nothing past them is read.
template <class T>
HWY_INLINE auto load_first(const T* from, std::int64_t count) {
  const hn::ScalableTag<T> d;
#if HWY_MEM_OPS_MIGHT_FAULT
  if (count == lanes<T>) return hn::LoadU(d, from);
  T values[lanes<T>];
  for (std::int64_t i = 0; i < lanes<T>; ++i) values[i] = i < count ? from[i] : T(0);
  return hn::LoadU(d, values);
#else
  return hn::MaskedLoad(hn::FirstN(d, count), d, from);
#endif
}

template <class T>
HWY_INLINE void store_first(hn::Vec<hn::ScalableTag<T>> vector, T* to, std::int64_t count) {
  const hn::ScalableTag<T> d;
#if HWY_MEM_OPS_MIGHT_FAULT
  T values[lanes<T>];
  hn::StoreU(vector, d, values);
  for (std::int64_t i = 0; i < lanes<T>; ++i) {
    if (i < count) to[i] = values[i];
  }
#else
  hn::BlendedStore(vector, hn::FirstN(d, count), d, to);
#endif
}

/// ReLU. A NaN stays.
template <class V>
HWY_INLINE V without_negatives(V vector) {
  return hn::IfThenZeroElse(vector < hn::Zero(hn::DFromV<V>()), vector);
}

}  // namespace reel::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
