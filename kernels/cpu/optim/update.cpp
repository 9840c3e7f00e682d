#include <cmath>

#include "reel/core/fault.h"
#include "reel/kernels/detail/update_cpu.h"
#include "reel/kernels/track_loss.h"
#include "reel/kernels/update_rules.h"

namespace reel::kernels {

#define REEL_INSTANTIATE(Rule) template void run(const Cpu&, const Update<Rule>&);
REEL_FOR_EACH_RULE(REEL_INSTANTIATE)

void run(const Cpu&, const TrackLoss& track) {
  auto* totals = track.totals.data<double>();
  const auto loss = track.loss.item<double>();
  if (track.starts_step) totals[0] += 1;
  totals[1] += track.weight * loss;
  totals[2] += track.weight * loss;
  if (!std::isfinite(loss)) {
    throw_fault({Fault::non_finite_loss, loss, static_cast<std::int64_t>(totals[0])});
  }
}

}  // namespace reel::kernels
