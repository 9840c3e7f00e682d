// A large layer's update, from the two factors of its gradient. A block of the right one stays in
// the cache. Each band of the product goes to the update at once, and the band's weights and states
// arrive from memory while it is multiplied. The sums are those that Gemm makes, bit for bit.
#include "reel/kernels/detail/update_cpu.h"

#include "cpu/gemm/bf16.h"
#include "cpu/gemm/blocked.h"
#include "cpu/gemm/sparse.h"
#include "cpu/runtime/parallel.h"
#include "cpu/runtime/scratch.h"

namespace reel::kernels {
namespace {

using namespace cpu;

constexpr std::int64_t most_columns = 1024;
constexpr std::int64_t right_elements = 96 << 10;   // of a block
constexpr std::int64_t left_rows = 16 * band_rows;  // that are packed together
constexpr std::int64_t task_rows = 8 * left_rows;

template <class P>
class Plan {
  using T = Scalar<P>;

 public:
  Plan(const UpdateSlot& slot, int threads)
      : slot_(slot),
        threads_(threads),
        rows_(slot.weight.size(0)),
        columns_(slot.weight.size(1)),
        depth_(slot.left.size(2)),
        task_rows_(even_block(rows_, task_rows, band_rows)) {
    const std::int64_t widest = std::min(right_elements / steps_in<P>(depth_), most_columns);
    const std::int64_t down = ceil_div(rows_, task_rows_);
    const std::int64_t across = ceil_div(columns_, widest / block_columns * block_columns);
    task_columns_ =
        round_up(ceil_div(columns_, round_up(down * across, threads) / down), block_columns);
    right_ = scratch_.add<P>(std::min(right_elements, steps_in<P>(depth_) * most_columns), threads);
    left_ = scratch_.add<P>(band_elements<P>(left_rows, depth_), threads);
  }

  std::int64_t workspace_bytes() const {
    return std::max(scratch_.bytes(),
                    SparseGemm<T>::workspace_bytes(rows_, columns_, depth_, threads_));
  }

  void run(const TakeRun& update, std::byte* workspace) const {
    const WholeGemm<T> product{.c = {slot_.weight.data<T>(), columns_, 1},
                               .a = matrix_of<const T>(slot_.left, 0),
                               .b = matrix_of<const T>(slot_.right, 0),
                               .rows = rows_,
                               .columns = columns_,
                               .depth = depth_,
                               .taker = &update};
    if (SparseGemm<T>::try_either_way(product, is_rounded<P>, threads_, workspace)) return;
    const std::int64_t across = ceil_div(columns_, task_columns_);
    parallel_for(threads_, ceil_div(rows_, task_rows_) * across,
                 [&](std::int64_t task, int worker) {
                   run_block(product, task / across * task_rows_, task % across * task_columns_,
                             left_.in(workspace, worker), right_.in(workspace, worker));
                 });
  }

 private:
  void run_block(const WholeGemm<T>& product, std::int64_t top, std::int64_t column, P* left,
                 P* right) const {
    const std::int64_t bottom = std::min(top + task_rows_, rows_);
    const std::int64_t columns = std::min(task_columns_, columns_ - column);
    const PanelMatrix<P> b = panels_.pack(product.b.from(0, column), depth_, columns, right);
    alignas(64) T sums[band_rows * most_columns];
    for (; top < bottom; top += left_rows) {
      const std::int64_t rows = std::min(left_rows, bottom - top);
      const Bands<P> a = bands_of(product.a.from(top, 0), rows, columns, depth_, left);
      for (std::int64_t row = 0; row < rows; row += band_rows) {
        const std::int64_t count = std::min(band_rows, rows - row);
        multiply({sums, task_columns_, a.from(row), b, count, columns, depth_},
                 (top + row) * columns_ + column);
        product.store(top + row, column, {sums, task_columns_, 1}, count, columns, nullptr);
      }
    }
  }

  // The panels take turns to fetch the weights from `first` on, and each of their states.
  void multiply(const PanelGemm<P>& band, std::int64_t first) const {
    const auto states = std::ranges::count_if(slot_.state, &Tensor::defined);
    const std::int64_t panels = ceil_div(band.columns, panels_.width);
    for (std::int64_t turn = 0; turn <= states; ++turn) {
      const std::int64_t panel = panels * turn / (states + 1);
      const std::int64_t end =
          std::min(panels * (turn + 1) / (states + 1) * panels_.width, band.columns);
      PanelGemm<P> part = band;
      part.c += panel * panels_.width;
      part.b.data += panel * band.b.panel_stride;
      part.columns = end - panel * panels_.width;
      const Tensor& array = turn == 0 ? slot_.weight : slot_.state[turn - 1];
      Lookahead next =
          lookahead_of<T>({array.data<T>() + first, columns_, 1}, band.rows, band.columns,
                          panels_.steps(band.rows, part.columns, depth_));
      part.lookahead = &next;
      panels_.multiply(part);
    }
  }

  const UpdateSlot& slot_;
  int threads_;
  std::int64_t rows_, columns_, depth_, task_rows_, task_columns_;
  Panels<P> panels_ = Panels<P>::get();
  Scratch scratch_;
  Scratch::Array<P> left_, right_;
};

bool rounds_factors(const Cpu& cpu, const UpdateSlot& slot) {
  return rounds(cpu, Gemm{.out = slot.weight.unsqueeze(0), .a = slot.left, .b = slot.right});
}

}  // namespace

std::int64_t workspace_bytes(const Cpu& cpu, const UpdateStep& step) {
  std::int64_t bytes = 0;
  for (const UpdateSlot& slot : step.slots) {
    if (!slot.left.defined()) continue;
    bytes =
        std::max(bytes, most_bytes(slot.weight.dtype(), rounds_factors(cpu, slot), [&]<class P>(P) {
                   return Plan<P>(slot, cpu.threads).workspace_bytes();
                 }));
  }
  return bytes;
}

void detail::for_each_gradient_run(const Cpu& cpu, const UpdateSlot& slot, TakeRun update) {
  visit_operand(slot.weight.dtype(), rounds_factors(cpu, slot),
                [&]<class P>(P) { Plan<P>(slot, cpu.threads).run(update, cpu.workspace); });
}

}  // namespace reel::kernels
