#include "reel/kernels/detail/map_cuda.cuh"
#include "reel/kernels/functions.h"

namespace reel::kernels {

#define REEL_INSTANTIATE(F)                         \
  template void run(const Cuda&, const Map<F, 1>&); \
  template void run(const Cuda&, const Map<GradientOf<F>, 2>&);
REEL_FOR_EACH_FUNCTION(REEL_INSTANTIATE)
#undef REEL_INSTANTIATE

}  // namespace reel::kernels
