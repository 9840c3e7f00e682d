#include "reel/kernels/detail/map_cuda.cuh"
#include "reel/kernels/formulas.h"

namespace reel::kernels {

#define REEL_INSTANTIATE(F) template void run(const Cuda&, const Map<F, F::inputs>&);
REEL_FOR_EACH_FORMULA(REEL_INSTANTIATE)
#undef REEL_INSTANTIATE

}  // namespace reel::kernels
