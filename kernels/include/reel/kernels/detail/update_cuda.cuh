#pragma once

#include <new>

#include "reel/core/visit_dtype.h"
#include "reel/kernels/detail/last_block.cuh"
#include "reel/kernels/detail/pack.cuh"
#include "reel/kernels/detail/slot_table.cuh"
#include "reel/kernels/update.h"

namespace reel::kernels {
namespace gpu {

/// A launch copies its whole table, so most models get a small one.
inline constexpr int few_slots = 64;
inline constexpr int most_slots = 500;

template <class T>
struct WeightSlot {
  T* weight;
  const T* gradient;
  T* state[most_states];
  std::int64_t count, counter;
  std::int64_t first_block;

  __device__ bool takes_packs() const {
    const auto bits = [](const T* address) { return reinterpret_cast<std::uintptr_t>(address); };
    std::uintptr_t all = bits(weight) | bits(gradient);
    for (const T* each : state) all |= bits(each);
    return all % sizeof(Pack<T>) == 0;
  }

  template <int Size, int States, class Step>
  __device__ void update(std::int64_t i, const Step& step) const {
    Pack<T, Size> weights = load<Size>(weight + i);
    const Pack<T, Size> gradients = load<Size>(gradient + i);
    Pack<T, Size> states[most_states] = {};
    for (int k = 0; k != States; ++k) states[k] = load<Size>(state[k] + i);
    for (int j = 0; j < Size; ++j) {
      T own[most_states] = {};
      for (int k = 0; k != States; ++k) own[k] = states[k].values[j];
      step(weights.values[j], gradients.values[j], own);
      for (int k = 0; k != States; ++k) states[k].values[j] = own[k];
    }
    store(weight + i, weights);
    for (int k = 0; k != States; ++k) store(state[k] + i, states[k]);
  }
};

/// What all slots share.
template <class Rule>
struct CommonStep {
  Rule rule;
  RateCurve curve;
  const double* rate;
  std::int64_t* steps;
  unsigned* arrivals;
  bool is_last_launch;
};

/// Calls `make` in the block's first thread only, and gives every thread the result.
template <class Make>
__device__ auto once_per_block(const Make& make) {
  using Result = decltype(make());
  alignas(Result) __shared__ std::byte storage[sizeof(Result)];
  if (threadIdx.x == 0) {
    // Made apart, since the simulator's checker does not see a call's result being stored.
    const Result made = make();
    new (storage) Result(made);
  }
  __syncthreads();
  return *reinterpret_cast<const Result*>(storage);
}

template <class T, class Rule, int Capacity>
__global__ void update_weights(const __grid_constant__ CommonStep<Rule> common,
                               const __grid_constant__ SlotTable<WeightSlot<T>, Capacity> table) {
  static_assert(sizeof(common) + sizeof(table) <= most_parameter_bytes);
  const WeightSlot<T> slot = table.own_slot();
  const auto step = once_per_block([&] {  // its coefficients take powers and cosines in float64
    return scheduled<T>(common.rule, common.curve, *common.rate, __ldcg(common.steps),
                        __ldcg(common.steps + slot.counter));
  });

  constexpr int size = Pack<T>::size;
  const std::int64_t first = (blockIdx.x - slot.first_block) * chunk_size;
  const std::int64_t count = std::min(slot.count - first, std::int64_t{chunk_size});
  const std::int64_t packs = slot.takes_packs() ? count / size : 0;
  for (const std::int64_t pack : block_indices(packs)) {
    slot.template update<size, Rule::states>(first + pack * size, step);
  }
  for (const std::int64_t rest : block_indices(count - packs * size)) {
    slot.template update<1, Rule::states>(first + packs * size + rest, step);
  }

  // Only now have all blocks read the counts.
  if (!is_last_block(common.arrivals, gridDim.x)) return;
  const auto advance = [](std::int64_t* steps) { __stcg(steps, __ldcg(steps) + 1); };
  for (const std::int64_t i : block_indices(table.size)) {
    advance(common.steps + table.slots[i].counter);
  }
  if (common.is_last_launch && threadIdx.x == 0) advance(common.steps);
}

template <int Capacity, class T, class Rule>
void update_slots(const Cuda& cuda, const UpdateStep& update, const Rule& rule) {
  using Table = SlotTable<WeightSlot<T>, Capacity>;
  const auto make_slot = [](const UpdateSlot& slot) {
    return WeightSlot<T>{
        .weight = slot.weight.data<T>(),
        .gradient = slot.gradient.data<T>(),
        .state = {slot.state[0].data<T>(), slot.state[1].data<T>(), slot.state[2].data<T>()},
        .count = slot.weight.numel(),
        .counter = slot.counter,
        .first_block = 0};
  };
  std::int64_t left = std::ssize(update.slots);
  for_each_table<Table>(update.slots, make_slot, [&](const Table& table) {
    left -= table.size;
    const CommonStep<Rule> common{.rule = rule,
                                  .curve = update.curve,
                                  .rate = update.rate.data<double>(),
                                  .steps = update.steps.data<std::int64_t>(),
                                  .arrivals = cuda.arrivals,
                                  .is_last_launch = left == 0};
    // Even without weights, the step counts.
    const Grid grid{std::max<std::int64_t>(table.blocks, 1), block_threads};
    start(cuda, update_weights<T, Rule, Capacity>, grid, common, table);
  });
}

}  // namespace gpu

template <class Rule>
void run(const Cuda& cuda, const Update<Rule>& update) {
  const UpdateStep& step = update;
  const DType dtype = step.slots.empty() ? DType::float32 : step.slots.front().weight.dtype();
  visit_floating(dtype, [&]<class T>(T) {
    if (step.slots.size() <= gpu::few_slots) {
      return gpu::update_slots<gpu::few_slots, T>(cuda, step, update.rule);
    }
    gpu::update_slots<gpu::most_slots, T>(cuda, step, update.rule);
  });
}

}  // namespace reel::kernels
