// One launch updates all parameters. Their addresses travel in the kernel's own parameters, so
// nothing is uploaded, and a captured graph holds all that it needs.
#include <algorithm>
#include <cmath>
#include <new>
#include <span>
#include <variant>

#include "reel/core/visit_dtype.h"
#include "reel/kernels/update.h"

#include "fault.cuh"
#include "grid.cuh"

namespace reel::kernels {
namespace {

using namespace gpu;

/// The weights that one block updates.
constexpr std::int64_t chunk_size = 8 * block_threads;

/// A launch copies its whole table, so most models get a small one.
constexpr int few_slots = 64;
constexpr int most_slots = 576;
constexpr int most_parameter_bytes = 32'764;

template <class T>
struct Slot {
  T* weight;
  const T* gradient;
  T* state[2];
  std::int64_t count, counter;
  std::int64_t first_block;
};

template <class T, class Rule, int Capacity>
struct Table {
  Rule rule;
  double rate;
  Schedule schedule;
  const std::int64_t* steps;
  int size;
  Slot<T> slots[Capacity];

  /// The last slot that starts at `block` or before.
  __device__ const Slot<T>& slot_of(std::int64_t block) const {
    int low = 0;
    for (int high = size; high - low > 1;) {
      const int middle = (low + high) / 2;
      if (slots[middle].first_block <= block) {
        low = middle;
      } else {
        high = middle;
      }
    }
    return slots[low];
  }
};

/// Calls `make` in the block's first thread only, and gives every thread the result.
template <class Make>
__device__ auto once_per_block(const Make& make) {
  using Result = decltype(make());
  alignas(Result) __shared__ std::byte storage[sizeof(Result)];
  if (threadIdx.x == 0) new (storage) Result(make());
  __syncthreads();
  return *reinterpret_cast<const Result*>(storage);
}

template <class T, class Rule, int Capacity>
__global__ void update_weights(const __grid_constant__ Table<T, Rule, Capacity> table) {
  static_assert(sizeof(table) <= most_parameter_bytes);
  const Slot<T> slot = table.slot_of(blockIdx.x);
  const auto step = once_per_block([&] {  // its coefficients take powers and cosines in float64
    return table.rule.template at<T>(table.rate * table.schedule.factor(table.steps[0]),
                                     table.steps[slot.counter] + 1);
  });

  const std::int64_t first = (blockIdx.x - slot.first_block) * chunk_size;
  const std::int64_t stop = std::min(first + chunk_size, slot.count);
  for (std::int64_t i = first + threadIdx.x; i < stop; i += blockDim.x) {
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
  Table<T, Rule, Capacity> table{
      rule, update.rate, update.schedule, update.steps.data<std::int64_t>(), 0, {}};
  std::int64_t blocks = 0;
  const auto flush = [&] {
    start(cuda, update_weights<T, Rule, Capacity>, Grid{blocks, block_threads}, table);
    table.size = 0;
    blocks = 0;
  };
  for (const UpdateSlot& slot : update.slots) {
    if (table.size == Capacity) flush();
    table.slots[table.size++] = {
        .weight = slot.weight.data<T>(),
        .gradient = slot.gradient.data<T>(),
        .state = {optional_data<T>(slot.state[0]), optional_data<T>(slot.state[1])},
        .count = slot.weight.numel(),
        .counter = slot.counter,
        .first_block = blocks};
    blocks += ceil_div(slot.weight.numel(), chunk_size);
  }
  flush();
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
__global__ void track_loss(double* totals, const T* loss, double weight, Fault* faults) {
  const double value = *loss;
  totals[0] += 1;
  totals[1] += weight * value;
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
          track.weight, cuda.backend->fault_record());
  });
}

}  // namespace reel::kernels
