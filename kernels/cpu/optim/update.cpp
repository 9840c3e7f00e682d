#include "reel/kernels/update.h"

#include "reel/core/fault.h"
#include "reel/core/visit_dtype.h"

#include "cpu/runtime/segments.h"
#include "cpu/runtime/vectorized.h"

namespace reel::kernels {
namespace {

using namespace cpu;

template <class T, class Rule>
void update_range(const Update& all, const Rule& rule, const UpdateSlot& slot, std::int64_t begin,
                  std::int64_t end) {
  const auto* steps = all.steps.data<std::int64_t>();
  const auto update =
      scheduled<T>(rule, all.curve, *all.rate.data<double>(), steps[0], steps[slot.counter]);
  T* weight = slot.weight.data<T>();
  const T* gradient = slot.gradient.data<T>();
  const std::array<T*, 2> state{slot.state[0].data<T>(), slot.state[1].data<T>()};
  vectorized([=] {
    REEL_INDEPENDENT
    for (std::int64_t i = begin; i < end; ++i) {
      T own[2] = {};
      for (int s = 0; s < Rule::states; ++s) own[s] = state[s][i];
      update(weight[i], gradient[i], own);
      for (int s = 0; s < Rule::states; ++s) state[s][i] = own[s];
    }
  });
}

template <class T, class Rule>
void update_all(const Cpu& cpu, const Update& update, const Rule& rule) {
  Segments segments;
  for (const UpdateSlot& slot : update.slots) segments.add(slot.weight.numel());
  parallel_for(cpu.threads, segments.tasks(), [&](std::int64_t task, int) {
    segments.for_each_in(task, [&](std::int64_t slot, std::int64_t begin, std::int64_t end) {
      update_range<T>(update, rule, update.slots[slot], begin, end);
    });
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
  if (track.starts_step) totals[0] += 1;
  totals[1] += track.weight * loss;
  totals[2] += track.weight * loss;
  if (!std::isfinite(loss)) {
    throw_fault({Fault::non_finite_loss, loss, static_cast<std::int64_t>(totals[0])});
  }
}

}  // namespace reel::kernels
