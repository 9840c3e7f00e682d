#include <cmath>

#include "reel/core/visit_dtype.h"
#include "reel/kernels/clip.h"
#include "reel/kernels/detail/slot_table.cuh"

#include "cuda/runtime/block_reduce.cuh"

namespace reel::kernels {
namespace {

using namespace gpu;

template <class T>
struct GradientSlot {
  T* values;
  std::int64_t count;
  std::int64_t first_block;
};

template <class T>
using Table = SlotTable<GradientSlot<T>, 256>;

template <class T, class Use>
void for_each_table_of(std::span<const Tensor> tensors, const Use& use) {
  const auto make_slot = [](const Tensor& tensor) {
    return GradientSlot<T>{tensor.data<T>(), tensor.numel(), 0};
  };
  for_each_table<Table<T>>(tensors, make_slot, use);
}

template <class T>
__global__ void sum_squares(double* of_block, const __grid_constant__ Table<T> table) {
  const GradientSlot<T> slot = table.own_slot();
  double sum = 0;
  for (const std::int64_t i : chunk_indices(slot)) {
    const double value = slot.values[i];
    sum += value * value;
  }
  sum = block_sum(sum);
  if (threadIdx.x == 0) of_block[blockIdx.x] = sum;
}

__global__ void root_of_sum(double* root, const double* terms, std::int64_t count) {
  double sum = 0;
  for (const std::int64_t i : block_indices(count)) sum += terms[i];
  sum = block_sum(sum);
  if (threadIdx.x == 0) *root = std::sqrt(sum);
}

template <class T>
__global__ void clip_values(const double* norm, double limit,
                            const __grid_constant__ Table<T> table) {
  const GradientSlot<T> slot = table.own_slot();
  if (norm == nullptr) {
    for (const std::int64_t i : chunk_indices(slot)) {
      slot.values[i] = clamped(slot.values[i], T(limit));
    }
  } else if (const T factor = T(clip_factor(*norm, limit)); factor != 1) {
    for (const std::int64_t i : chunk_indices(slot)) slot.values[i] *= factor;
  }
}

}  // namespace

std::int64_t workspace_bytes(const Cuda&, const JointNorm& joint) {
  std::int64_t blocks = 0;
  for (const Tensor& tensor : joint.tensors) blocks += ceil_div(tensor.numel(), chunk_size);
  return blocks * std::int64_t{sizeof(double)};
}

void run(const Cuda& cuda, const JointNorm& joint) {
  auto* of_block = reinterpret_cast<double*>(cuda.workspace);
  std::int64_t blocks = 0;
  if (!joint.tensors.empty()) {
    visit_floating(joint.tensors.front().dtype(), [&]<class T>(T) {
      for_each_table_of<T>(joint.tensors, [&](const Table<T>& table) {
        start(cuda, sum_squares<T>, Grid{table.blocks, block_threads}, of_block + blocks, table);
        blocks += table.blocks;
      });
    });
  }
  start(cuda, root_of_sum, block_for_each(1, blocks), joint.norm.data<double>(), of_block, blocks);
}

void run(const Cuda& cuda, const Clip& clip) {
  if (clip.tensors.empty()) return;
  visit_floating(clip.tensors.front().dtype(), [&]<class T>(T) {
    for_each_table_of<T>(clip.tensors, [&](const Table<T>& table) {
      start(cuda, clip_values<T>, Grid{table.blocks, block_threads}, clip.norm.data<double>(),
            clip.limit, table);
    });
  });
}

}  // namespace reel::kernels
