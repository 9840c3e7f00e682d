// One launch for many tensors. Their addresses travel in the kernel's own parameters, so nothing is
// uploaded, and a captured graph holds all that it needs.
#pragma once

#include <algorithm>
#include <cstdint>

#include "reel/kernels/cuda.cuh"

namespace reel::kernels::gpu {

/// The elements that one block works on.
inline constexpr std::int64_t chunk_size = 8 * block_threads;
inline constexpr int most_parameter_bytes = 32'764;

/// A Slot has the `count` of its elements, and a `first_block` that the table sets.
template <class Slot, int Capacity>
struct SlotTable {
  int size = 0;
  std::int64_t blocks = 0;
  Slot slots[Capacity] = {};

  /// This block's slot: the last that starts at it or before.
  __device__ const Slot& own_slot() const {
    int low = 0;
    for (int high = size; high - low > 1;) {
      const int middle = (low + high) / 2;
      if (slots[middle].first_block <= blockIdx.x) {
        low = middle;
      } else {
        high = middle;
      }
    }
    return slots[low];
  }
};

/// This thread's elements of its block's slot.
template <class Slot>
__device__ Indices chunk_indices(const Slot& slot) {
  const std::int64_t first = (blockIdx.x - slot.first_block) * chunk_size;
  return {first + threadIdx.x, std::min(first + chunk_size, slot.count), blockDim.x};
}

/// Calls `use(table)` for as few tables as will hold `make_slot(item)` for all the items.
template <class Table, class Items, class MakeSlot, class Use>
void for_each_table(const Items& items, const MakeSlot& make_slot, const Use& use) {
  Table table;
  for (const auto& item : items) {
    if (table.size == std::ssize(table.slots)) {
      use(table);
      table.size = 0;
      table.blocks = 0;
    }
    auto& slot = table.slots[table.size++];
    slot = make_slot(item);
    slot.first_block = table.blocks;
    table.blocks += ceil_div(slot.count, chunk_size);
  }
  use(table);
}

}  // namespace reel::kernels::gpu
