#include "reel/kernels/detail/map_cpu.h"
#include "reel/kernels/loss_formulas.h"

namespace reel::kernels {

#define REEL_INSTANTIATE(F) template void run(const Cpu&, const Map<F, F::inputs>&);
REEL_FOR_EACH_LOSS_FORMULA(REEL_INSTANTIATE)

}  // namespace reel::kernels
