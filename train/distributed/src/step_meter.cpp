#include "reel/distributed/step_meter.h"

#include <algorithm>

namespace reel {

void StepMeter::begin_step() {
  if (!step_) step_.emplace();
}

void StepMeter::end_step() {
  if (step_) totals.seconds += step_->seconds();
  step_.reset();
  if (++totals.steps == 1) after_first_ = totals;
}

StepCost StepMeter::cost(const Ranks& ranks, bool computes) const {
  // The first step fills the pool and opens the connections, so it counts only if it is alone.
  const Totals cold = totals.steps > 1 ? after_first_ : Totals{};
  const auto warm = [&](auto part) { return double(totals.*part - cold.*part); };
  const double steps = std::max(warm(&Totals::steps), 1.0);
  const double workers = ranks.sum(computes ? 1 : 0);
  const auto mean = [&](double own) { return ranks.sum(computes ? own : 0) / workers; };

  const double communication = warm(&Totals::communication);
  const double waiting = warm(&Totals::waiting);
  const double compute = warm(&Totals::seconds) - communication - waiting;
  return {.compute_ms = mean(1e3 * compute / steps),
          .communication_ms = mean(1e3 * communication / steps),
          .waiting_ms = mean(1e3 * waiting / steps),
          .overlap = mean(warm(&Totals::moved_early) / std::max(warm(&Totals::moved), 1.0)),
          .bytes_sent = static_cast<std::int64_t>(
              std::ranges::max(ranks.gather(warm(&Totals::bytes_sent) / steps)))};
}

}  // namespace reel
