#include "cpu/gemm/panels.h"

#include <tuple>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/gemm/panels.cpp"
#include <hwy/foreach_target.h>

#include "cpu/gemm/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reel::kernels::cpu::HWY_NAMESPACE {
namespace {

std::tuple<Panels<float>, Panels<double>> both_panels() {
  return {{lanes<float>, width<float>, Panels<float>::packer(), multiply},
          {lanes<double>, width<double>, Panels<double>::packer(), multiply}};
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
