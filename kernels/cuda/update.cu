#include <cmath>
#include <new>
#include <span>
#include <variant>

#include "reel/core/visit_dtype.h"
#include "reel/kernels/update.h"

#include "fault.cuh"
#include "slot_table.cuh"

namespace reel::kernels {
namespace {

using namespace gpu;

/// A launch copies its whole table, so most models get a small one.
constexpr int few_slots = 64;
constexpr int most_slots = 576;

template <class T>
struct Slot {
  T* weight;
  const T* gradient;
  T* state[2];
  std::int64_t count, counter;
  std::int64_t first_block;
};

/// What all slots share.
template <class Rule>
struct Step {
  Rule rule;
  RateCurve curve;
  const double* rate;
  const std::int64_t* steps;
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
__global__ void update_weights(const __grid_constant__ Step<Rule> common,
                               const __grid_constant__ SlotTable<Slot<T>, Capacity> table) {
  static_assert(sizeof(common) + sizeof(table) <= most_parameter_bytes);
  const Slot<T> slot = table.own_slot();
  const auto step = once_per_block([&] {  // its coefficients take powers and cosines in float64
    return scheduled<T>(common.rule, common.curve, *common.rate, common.steps[0],
                        common.steps[slot.counter]);
  });
  for (const std::int64_t i : chunk_indices(slot)) {
    T weight = slot.weight[i];
    T state[2] = {};
    for (int k = 0; k != Rule::states; ++k) state[k] = slot.state[k][i];
    step(weight, slot.gradient[i], state);
    slot.weight[i] = weight;
    for (int k = 0; k != Rule::states; ++k) slot.state[k][i] = state[k];
  }
}

template <int Capacity, class T, class Rule>
void update_slots(const Cuda& cuda, const Update& update, const Rule& rule) {
  using Table = SlotTable<Slot<T>, Capacity>;
  const Step<Rule> common{rule, update.curve, update.rate.data<double>(),
                          update.steps.data<std::int64_t>()};
  const auto make_slot = [](const UpdateSlot& slot) {
    return Slot<T>{.weight = slot.weight.data<T>(),
                   .gradient = slot.gradient.data<T>(),
                   .state = {slot.state[0].data<T>(), slot.state[1].data<T>()},
                   .count = slot.weight.numel(),
                   .counter = slot.counter,
                   .first_block = 0};
  };
  for_each_table<Table>(update.slots, make_slot, [&](const Table& table) {
    start(cuda, update_weights<T, Rule, Capacity>, Grid{table.blocks, block_threads}, common,
          table);
  });
}

struct Counters {
  int size;
  std::int32_t places[most_slots + 1];
};

__global__ void count_step(std::int64_t* steps, const __grid_constant__ Counters counters) {
  for (const std::int64_t i : grid_indices(counters.size)) ++steps[counters.places[i]];
}

/// A launch of its own, since every block of the update reads the counts.
void advance_counters(const Cuda& cuda, const Update& update) {
  Counters counters{.size = 1, .places = {0}};
  const auto flush = [&] {
    start(cuda, count_step, block_for_each(1, counters.size), update.steps.data<std::int64_t>(),
          counters);
    counters.size = 0;
  };
  for (const UpdateSlot& slot : update.slots) {
    if (counters.size == std::ssize(counters.places)) flush();
    counters.places[counters.size++] = static_cast<std::int32_t>(slot.counter);
  }
  flush();
}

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

void run(const Cuda& cuda, const Update& update) {
  const auto update_by = [&]<class Rule>(const Rule& rule) {
    visit_floating(update.slots.front().weight.dtype(), [&]<class T>(T) {
      if (update.slots.size() <= few_slots) return update_slots<few_slots, T>(cuda, update, rule);
      update_slots<most_slots, T>(cuda, update, rule);
    });
  };
  if (!update.slots.empty()) std::visit(update_by, update.rule);
  advance_counters(cuda, update);
}

void run(const Cuda& cuda, const TrackLoss& track) {
  visit_floating(track.loss.dtype(), [&]<class T>(T) {
    start(cuda, track_loss<T>, Grid{1, 1}, track.totals.data<double>(), track.loss.data<T>(),
          track.weight, track.starts_step, cuda.backend->fault_record());
  });
}

}  // namespace reel::kernels
