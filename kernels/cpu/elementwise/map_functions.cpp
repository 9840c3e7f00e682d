#include "reel/kernels/detail/map_cpu.h"
#include "reel/kernels/functions.h"

namespace reel::kernels {

template <detail::OneOf<Sqrt, Square, Abs, Clamp, Relu, LeakyRelu, HardTanh> Function>
inline constexpr bool detail::is_light<Function> = true;
template <class Function>
inline constexpr bool detail::is_light<GradientOf<Function>> =
    detail::is_light<Function> || GradientOf<Function>::takes_output;

#define REEL_INSTANTIATE(F)                        \
  template void run(const Cpu&, const Map<F, 1>&); \
  template void run(const Cpu&, const Map<GradientOf<F>, 2>&);
REEL_FOR_EACH_FUNCTION(REEL_INSTANTIATE)

}  // namespace reel::kernels
