#pragma once

#include "reel/core/visit_dtype.h"
#include "reel/kernels/detail/segments.h"
#include "reel/kernels/update.h"

namespace reel::kernels {
namespace detail {

/// Calls `update(first, gradient, count)`, on several threads, for runs of slot.left x slot.right.
void for_each_gradient_run(const Cpu& cpu, const UpdateSlot& slot,
                           cpu::FunctionRef<void(std::int64_t, const void*, std::int64_t)> update);

/// A function that updates `count` weights from `first` on, given their gradients.
template <class T, class Rule>
auto updater(const Update<Rule>& all, const UpdateSlot& slot) {
  const Tensor& counts = all.steps;
  const Tensor& rate = all.rate;
  const auto* steps = counts.data<std::int64_t>();
  const auto update =
      scheduled<T>(all.rule, all.curve, *rate.data<double>(), steps[0], steps[slot.counter]);
  T* weight = slot.weight.data<T>();
  std::array<T*, most_states> state{};
  for (int s = 0; s != Rule::states; ++s) state[s] = slot.state[s].data<T>();
  return [=](std::int64_t first, const void* gradient, std::int64_t count) {
    cpu::vectorized([=] {
      REEL_INDEPENDENT
      for (std::int64_t i = first; i < first + count; ++i) {
        T own[most_states] = {};
        for (int s = 0; s != Rule::states; ++s) own[s] = state[s][i];
        update(weight[i], static_cast<const T*>(gradient)[i - first], own);
        for (int s = 0; s != Rule::states; ++s) state[s][i] = own[s];
      }
    });
  };
}

}  // namespace detail

template <class Rule>
void run(const Cpu& cpu, const Update<Rule>& update) {
  const UpdateStep& step = update;
  cpu::Segments segments;
  for (const UpdateSlot& slot : step.slots) {
    segments.add(slot.left.defined() ? 0 : slot.weight.numel());
    if (!slot.left.defined()) continue;
    visit_floating(slot.weight.dtype(), [&]<class T>(T) {
      detail::for_each_gradient_run(cpu, slot, detail::updater<T>(update, slot));
    });
  }
  cpu::parallel_for(cpu.threads, segments.tasks(), [&](std::int64_t task, int) {
    segments.for_each_in(task, [&](std::int64_t place, std::int64_t begin, std::int64_t end) {
      const UpdateSlot& slot = step.slots[place];
      if (begin >= end) return;
      visit_floating(slot.weight.dtype(), [&]<class T>(T) {
        detail::updater<T>(update, slot)(begin, slot.gradient.data<T>() + begin, end - begin);
      });
    });
  });
  auto* steps = step.steps.data<std::int64_t>();
  ++steps[0];
  for (const UpdateSlot& slot : step.slots) ++steps[slot.counter];
}

}  // namespace reel::kernels
