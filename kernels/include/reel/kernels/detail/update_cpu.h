#pragma once

#include "reel/core/visit_dtype.h"
#include "reel/kernels/detail/segments.h"
#include "reel/kernels/update.h"

namespace reel::kernels {
namespace detail {

template <class T, class Rule>
void update_range(const Update<Rule>& all, const UpdateSlot& slot, std::int64_t begin,
                  std::int64_t end) {
  const Tensor& counts = all.steps;
  const Tensor& rate = all.rate;
  const auto* steps = counts.data<std::int64_t>();
  const auto update =
      scheduled<T>(all.rule, all.curve, *rate.data<double>(), steps[0], steps[slot.counter]);
  T* weight = slot.weight.data<T>();
  const T* gradient = slot.gradient.data<T>();
  std::array<T*, most_states> state{};
  for (int s = 0; s != Rule::states; ++s) state[s] = slot.state[s].data<T>();
  cpu::vectorized([=] {
    REEL_INDEPENDENT
    for (std::int64_t i = begin; i < end; ++i) {
      T own[most_states] = {};
      for (int s = 0; s != Rule::states; ++s) own[s] = state[s][i];
      update(weight[i], gradient[i], own);
      for (int s = 0; s != Rule::states; ++s) state[s][i] = own[s];
    }
  });
}

}  // namespace detail

template <class Rule>
void run(const Cpu& cpu, const Update<Rule>& update) {
  const UpdateStep& step = update;
  cpu::Segments segments;
  for (const UpdateSlot& slot : step.slots) segments.add(slot.weight.numel());
  cpu::parallel_for(cpu.threads, segments.tasks(), [&](std::int64_t task, int) {
    segments.for_each_in(task, [&](std::int64_t slot, std::int64_t begin, std::int64_t end) {
      visit_floating(step.slots[slot].weight.dtype(), [&]<class T>(T) {
        detail::update_range<T>(update, step.slots[slot], begin, end);
      });
    });
  });
  auto* steps = step.steps.data<std::int64_t>();
  ++steps[0];
  for (const UpdateSlot& slot : step.slots) ++steps[slot.counter];
}

}  // namespace reel::kernels
