#include "reel/kernels/detail/map_cpu.h"
#include "reel/kernels/formulas.h"

namespace reel::kernels {

template <
    detail::OneOf<Add, AddRelu, Lerp, Subtract, Multiply, Divide, Scale, Winner, Where> Formula>
inline constexpr bool detail::is_light<Formula> = true;

#define REEL_INSTANTIATE(F) template void run(const Cpu&, const Map<F, F::inputs>&);
REEL_FOR_EACH_FORMULA(REEL_INSTANTIATE)

}  // namespace reel::kernels
