#include "reel/kernels/detail/map_cpu.h"
#include "reel/kernels/functions.h"

namespace reel::kernels {

#define REEL_INSTANTIATE(F)                        \
  template void run(const Cpu&, const Map<F, 1>&); \
  template void run(const Cpu&, const Map<GradientOf<F>, 2>&);
REEL_FOR_EACH_FUNCTION(REEL_INSTANTIATE)

}  // namespace reel::kernels
