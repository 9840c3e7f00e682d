#include "reel/kernels/update.h"

#include <algorithm>
#include <vector>

#include "reel/core/fault.h"
#include "reel/core/visit_dtype.h"

#include "cpu/parallel.h"
#include "cpu/vectorized.h"

namespace reel::kernels {
namespace {

using namespace cpu;

// Long runs let the hardware prefetch the four streams that Adam reads.
constexpr std::int64_t task_weights = 4 * task_elements;

template <class T, class Rule>
void update_range(const Rule& rule, double rate, std::int64_t step, const UpdateSlot& slot,
                  std::int64_t begin, std::int64_t end) {
  T* weight = slot.weight.data<T>();
  const T* gradient = slot.gradient.data<T>();
  const std::array<T*, 2> state{slot.state[0].data<T>(), slot.state[1].data<T>()};
  vectorized([=, update = rule.template at<T>(rate, step)] {
    REEL_INDEPENDENT
    for (std::int64_t i = begin; i < end; ++i) {
      T own[2] = {};
      for (int s = 0; s < Rule::states; ++s) own[s] = state[s][i];
      update(weight[i], gradient[i], own);
      for (int s = 0; s < Rule::states; ++s) state[s][i] = own[s];
    }
  });
}

// The slots are laid end to end and cut into tasks, so small parameters share one.
template <class T, class Rule>
void update_all(const Cpu& cpu, const Update& update, const Rule& rule) {
  const auto* steps = update.steps.data<std::int64_t>();
  const double rate = update.rate * update.schedule.factor(steps[0]);
  std::vector<std::int64_t> starts{0};
  for (const UpdateSlot& slot : update.slots) {
    starts.push_back(starts.back() + round_up(slot.weight.numel(), 16));
  }

  parallel_for(cpu.threads, ceil_div(starts.back(), task_weights), [&](std::int64_t task, int) {
    const std::int64_t begin = task * task_weights;
    const std::int64_t end = std::min(begin + task_weights, starts.back());
    for (auto i = std::ranges::upper_bound(starts, begin) - starts.begin() - 1; starts[i] < end;
         ++i) {
      const UpdateSlot& slot = update.slots[i];
      update_range<T>(rule, rate, steps[slot.counter] + 1, slot,
                      std::max(begin, starts[i]) - starts[i],
                      std::min(end - starts[i], slot.weight.numel()));
    }
  });
}

}  // namespace

void run(const Cpu& cpu, const Update& update) {
  if (!update.slots.empty()) {
    visit_floating(update.slots[0].weight.dtype(), [&]<class T>(T) {
      std::visit([&](const auto& rule) { update_all<T>(cpu, update, rule); }, update.rule);
    });
  }
  auto* steps = update.steps.data<std::int64_t>();
  ++steps[0];
  for (const UpdateSlot& slot : update.slots) ++steps[slot.counter];
}

void run(const Cpu&, const TrackLoss& track) {
  auto* totals = track.totals.data<double>();
  const auto loss = track.loss.item<double>();
  totals[0] += 1;
  totals[1] += track.weight * loss;
  if (!std::isfinite(loss)) {
    throw_fault({Fault::non_finite_loss, loss, static_cast<std::int64_t>(totals[0])});
  }
}

}  // namespace reel::kernels
