#include <cmath>

#include "reel/core/cuda_backend.h"
#include "reel/kernels/detail/update_cuda.cuh"
#include "reel/kernels/track_loss.h"
#include "reel/kernels/update_rules.h"

#include "cuda/runtime/fault.cuh"

namespace reel::kernels {
namespace {

using namespace gpu;

template <class T>
__global__ void track_loss(double* totals, const T* loss, double weight, bool starts_step,
                           Fault* faults) {
  const double value = *loss;
  if (starts_step) totals[0] += 1;
  totals[1] += weight * value;
  totals[2] += weight * value;
  if (!std::isfinite(value)) {
    report(faults, {Fault::non_finite_loss, value, static_cast<std::int64_t>(totals[0])});
  }
}

}  // namespace

#define REEL_INSTANTIATE(Rule) template void run(const Cuda&, const Update<Rule>&);
REEL_FOR_EACH_RULE(REEL_INSTANTIATE)
#undef REEL_INSTANTIATE

void run(const Cuda& cuda, const TrackLoss& track) {
  visit_floating(track.loss.dtype(), [&]<class T>(T) {
    start(cuda, track_loss<T>, Grid{1, 1}, track.totals.data<double>(), track.loss.data<T>(),
          track.weight, track.starts_step, cuda.backend->fault_record());
  });
}

}  // namespace reel::kernels
