#include "reel/kernels/recurrence.h"

#include "cuda/gemm/blas.h"
#include "cuda/runtime/grid.cuh"

namespace reel::kernels {
namespace {

using namespace gpu;

template <class T, Cell Kind>
__global__ void cells_forward(Cells<T, Kind> cells, std::int64_t turn) {
  for (const std::int64_t unit : grid_indices(cells.batch * cells.width)) {
    cells.forward(cells.place(turn, unit / cells.width), unit % cells.width);
  }
}

template <class T, Cell Kind>
__global__ void cells_backward(Cells<T, Kind> cells, std::int64_t turn) {
  for (const std::int64_t unit : grid_indices(cells.batch * cells.width)) {
    cells.backward(cells.place(turn, unit / cells.width), unit % cells.width, unit);
  }
}

// The host cannot read the lengths, and the offsets do not need them.
template <class T, Cell Kind>
auto first_place(Cells<T, Kind> cells, std::int64_t turn) {
  cells.lengths = nullptr;
  return cells.place(turn, 0);
}

}  // namespace

std::int64_t workspace_bytes(const Cuda&, const Recurrence& kernel) {
  return blas_workspace_bytes(kernel.weight.dtype(), 1, kernel.gates.size(1), kernel.weight.size(0),
                              kernel.weight.size(1));
}

std::int64_t workspace_bytes(const Cuda&, const RecurrenceGradient& kernel) {
  const Tensor& weight = kernel.forward.weight;
  return blas_workspace_bytes(weight.dtype(), 1, kernel.dhidden.size(0), weight.size(1),
                              weight.size(0));
}

void run(const Cuda& cuda, const Recurrence& kernel) {
  visit_cells(kernel, kernel, [&]<class T, Cell Kind>(const Cells<T, Kind>& cells) {
    const std::int64_t batch = cells.batch;
    const std::int64_t width = cells.width;
    const std::int64_t all = gate_count(Kind) * width;
    for (std::int64_t turn = 0; turn < cells.steps; ++turn) {
      const auto at = first_place(cells, turn);
      multiply(cuda, one_matrix(cells.products(at), batch, all, 4 * width),
               one_matrix(cells.hidden + at.before, batch, width, width),
               one_matrix(kernel.weight.data<T>(), all, width, width).transposed(), false);
      start(cuda, cells_forward<T, Kind>, thread_for_each(batch * width), cells, turn);
    }
  });
}

void run(const Cuda& cuda, const RecurrenceGradient& kernel) {
  visit_cells(kernel, kernel.forward, [&]<class T, Cell Kind>(const Cells<T, Kind>& cells) {
    const std::int64_t batch = cells.batch;
    const std::int64_t width = cells.width;
    const std::int64_t all = gate_count(Kind) * width;
    for (std::int64_t turn = cells.steps - 1; turn >= 0; --turn) {
      start(cuda, cells_backward<T, Kind>, thread_for_each(batch * width), cells, turn);
      multiply(cuda, one_matrix(cells.dhidden, batch, width, width),
               one_matrix(cells.dproducts + first_place(cells, turn).row * all, batch, all, all),
               one_matrix(kernel.forward.weight.data<T>(), all, width, width), true);
    }
  });
}

}  // namespace reel::kernels
