#include "reel/kernels/formulas.h"

#include "map.cuh"

namespace reel::kernels {

#define REEL_INSTANTIATE_MAP(Formula) template void run(const Cuda&, const Map<Formula>&);
REEL_FOR_EACH_FORMULA(REEL_INSTANTIATE_MAP)

}  // namespace reel::kernels
