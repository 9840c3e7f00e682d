#include <tuple>

#include "cpu/gemm/panels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/gemm/panels_by_offsets.cpp"
#include <hwy/foreach_target.h>

#include "cpu/gemm/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reel::kernels::cpu::HWY_NAMESPACE {
namespace {

std::tuple<Panels<float>::MultiplyOffsets, Panels<double>::MultiplyOffsets> both_multipliers() {
  return {multiply<float, OffsetMatrix<float>>, multiply<double, OffsetMatrix<double>>};
}

}  // namespace
}  // namespace reel::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reel::kernels::cpu {

HWY_EXPORT(both_multipliers);

template <class T>
auto Panels<T>::offset_multiplier() -> MultiplyOffsets {
  return std::get<MultiplyOffsets>(HWY_DYNAMIC_DISPATCH(both_multipliers)());
}

template Panels<float>::MultiplyOffsets Panels<float>::offset_multiplier();
template Panels<double>::MultiplyOffsets Panels<double>::offset_multiplier();

}  // namespace reel::kernels::cpu
#endif
