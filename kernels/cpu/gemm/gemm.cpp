// Threads share out blocks of the result, so they never wait for each other. A small result of
// great depth is made in slices of the depth, which are then added in order.
#include "reel/kernels/gemm.h"

#include <bit>
#include <limits>
#include <tuple>

#include "cpu/gemm/bf16.h"
#include "cpu/gemm/blocked.h"
#include "cpu/gemm/few_rows.h"
#include "cpu/gemm/sparse.h"
#include "cpu/gemm/thin.h"
#include "cpu/runtime/parallel.h"
#include "cpu/runtime/scratch.h"
#include "cpu/runtime/streaming.h"

namespace reel::kernels {
namespace {

using namespace cpu;

// Multiply-adds below which a second thread costs more than it saves.
constexpr std::int64_t least_shared_work = 1 << 20;
// Wide enough to repay the packing of a, and narrow enough for the result to stay in cache.
constexpr std::int64_t most_task_columns = 1024;
// With so few rows, reading b is what takes the time, and shallow blocks read it in long runs.
constexpr std::int64_t few_rows = 48;
constexpr std::int64_t shallow_depth = 48;
// With so little depth, writing the result is what takes the time.
constexpr std::int64_t most_streamed_depth = 8;

constexpr std::int64_t least_slice_depth = 1024;
constexpr std::int64_t most_slices = 32;
constexpr std::int64_t slices_room = 1 << 18;  // elements of all their results

// Makes a band at a time in a buffer, and writes it past the caches. The bits are those of run().
template <class P>
void run_streaming(const BlockedGemm<P>& block, P* scratch) {
  using T = Scalar<P>;
  alignas(64) T buffer[band_rows * most_task_columns];
  BlockedGemm<P> band = block;
  band.c = buffer;
  band.c_stride = most_task_columns;
  for (std::int64_t row = 0; row < block.rows; row += band_rows) {
    band.a = block.a.from(row, 0);
    band.rows = std::min(band_rows, block.rows - row);
    band.run(scratch);
    for (std::int64_t r = 0; r < band.rows; ++r) {
      stream(block.c + (row + r) * block.c_stride, buffer + r * band.c_stride,
             band.columns * sizeof(T));
    }
  }
  finish_streaming();
}

// A column-major result is made as the row-major b' a'.
template <class P>
class Plan {
  using T = Scalar<P>;

 public:
  Plan(const Gemm& gemm, int threads)
      : gemm_(gemm),
        transposed_(!is_row_major(gemm.out)),
        batches_(gemm.out.shape()[0]),
        rows_(gemm.out.shape()[transposed_ ? 2 : 1]),
        columns_(gemm.out.shape()[transposed_ ? 1 : 2]),
        depth_(gemm.a.shape()[2]),
        task_rows_(even_block(rows_, block_rows, band_rows)),
        task_columns_(even_block(columns_, most_task_columns, block_columns)) {
    const double work = static_cast<double>(batches_ * rows_ * columns_) * double(depth_);
    threads_ = work < least_shared_work ? 1 : threads;
    const std::int64_t results = std::max<std::int64_t>(rows_ * columns_, 1);
    const std::int64_t deep_slices =
        std::clamp<std::int64_t>(depth_ / least_slice_depth, 1, most_slices);
    if (batches_ == 1 && results <= slices_room) {
      slices_ = std::bit_floor<std::uint64_t>(std::min(deep_slices, slices_room / results));
    }
    if (threads_ > 1) choose_tasks();
    const std::int64_t most_tasks =
        batches_ * deep_slices * ceil_div(rows_, band_rows) * ceil_div(columns_, block_columns);
    thread_scratch_ = scratch_.add<P>(BlockedGemm<P>::scratch_elements(rows_, columns_, depth_),
                                      workers_for(threads_, most_tasks));
    slice_results_ = scratch_.add<T>(std::min((deep_slices - 1) * results, slices_room));
  }

  std::int64_t workspace_bytes() const {
    if (batches_ != 1) return scratch_.bytes();
    return std::max({scratch_.bytes(), few_rows_method().workspace_bytes(),
                     SparseGemm<T>::workspace_bytes(rows_, columns_, depth_, threads_)});
  }

  void run(std::byte* workspace) const {
    const WholeGemm<T> first = whole(0);
    if (batches_ == 1 && is_thin(first)) return multiply_thin(first, threads_);
    if (const auto method = few_rows_method(); batches_ == 1 && method.suits(first))
      return method.run(first, workspace);
    if (batches_ == 1 && SparseGemm<T>::try_either_way(first, is_rounded<P>, threads_, workspace))
      return;
    parallel_for(threads_, tasks(), [&](std::int64_t task, int worker) {
      const std::int64_t column = task % column_blocks() * task_columns_;
      const std::int64_t row = task / column_blocks() % row_blocks() * task_rows_;
      const std::int64_t matrix = task / column_blocks() / row_blocks();
      BlockedGemm<P> block = block_at(batches_ == 1 ? first : whole(matrix), row, column);
      if (slices_ > 1) narrow_to_slice(block, matrix, row * columns_ + column, workspace);
      P* scratch = thread_scratch_.in(workspace, worker);
      streams() ? run_streaming(block, scratch) : block.run(scratch);
    });
    if (slices_ > 1) add_slices(workspace);
  }

 private:
  FewRowsGemm<P> few_rows_method() const { return {rows_, columns_, depth_, threads_}; }

  bool streams() const {
    return depth_ <= most_streamed_depth && !gemm_.accumulate && !gemm_.slope.defined() &&
           is_worth_streaming(gemm_.out.numel() * sizeof(T));
  }

  WholeGemm<T> whole(std::int64_t batch) const {
    return {.c = matrix<T>(gemm_.out, batch),
            .a = matrix<const T>(transposed_ ? gemm_.b : gemm_.a, batch),
            .b = matrix<const T>(transposed_ ? gemm_.a : gemm_.b, batch),
            .rows = rows_,
            .columns = columns_,
            .depth = depth_,
            .accumulate = gemm_.accumulate,
            .bias = gemm_.bias.data<T>(),
            .activation = gemm_.activation,
            .slope = advanced(gemm_.slope.data<T>(), batch * rows_ * columns_)};
  }

  BlockedGemm<P> block_at(const WholeGemm<T>& product, std::int64_t row,
                          std::int64_t column) const {
    const bool streams_b =
        rows_ <= few_rows && product.b.column_stride == 1 && columns_ >= 4 * block_columns;
    return {.c = product.c.from(row, column).data,
            .c_stride = product.c.row_stride,
            .a = product.a.from(row, 0),
            .b = product.b.from(0, column),
            .rows = std::min(task_rows_, rows_ - row),
            .columns = std::min(task_columns_, columns_ - column),
            .depth = depth_,
            .accumulate = product.accumulate,
            .bias = advanced(product.bias, column),
            .activation = slices_ > 1 ? Activation::none : product.activation,
            .slope = advanced(product.slope, row * columns_ + column),
            .most_depth = streams_b ? shallow_depth : block_depth<P>};
  }

  // The first slice goes into the result itself; the others at `offset` in results of their own.
  void narrow_to_slice(BlockedGemm<P>& block, std::int64_t slice, std::int64_t offset,
                       std::byte* workspace) const {
    const std::int64_t step = round_up(ceil_div(depth_, slices_), 16);
    block.a = block.a.from(0, slice * step);
    block.b = block.b.from(slice * step, 0);
    block.depth = std::min(step, depth_ - slice * step);
    if (slice == 0) return;
    block.c = slice_result(slice, workspace) + offset;
    block.c_stride = columns_;
    block.accumulate = false;
    block.bias = nullptr;
  }

  T* slice_result(std::int64_t slice, std::byte* workspace) const {
    return slice_results_.in(workspace) + (slice - 1) * rows_ * columns_;
  }

  void add_slices(std::byte* workspace) const {
    const Matrix<T> c = matrix<T>(gemm_.out, 0);
    parallel_ranges(threads_, rows_, slices_ * columns_, [&](std::int64_t row, std::int64_t end) {
      for (; row < end; ++row) {
        T* total = c.from(row, 0).data;
        for (std::int64_t slice = 1; slice < slices_; ++slice) {
          finish_rows<T>(total, columns_, 1, columns_,
                         slice_result(slice, workspace) + row * columns_,
                         slice + 1 == slices_ ? gemm_.activation : Activation::none,
                         advanced(gemm_.slope.data<T>(), row * columns_));
        }
      }
    });
  }

  template <class Element>
  Matrix<Element> matrix(const Tensor& batch, std::int64_t index) const {
    const Matrix<Element> matrix = matrix_of<Element>(batch, index);
    return transposed_ ? matrix.transposed() : matrix;
  }

  std::int64_t row_blocks() const { return ceil_div(rows_, task_rows_); }
  std::int64_t column_blocks() const { return ceil_div(columns_, task_columns_); }
  std::int64_t tasks() const { return batches_ * slices_ * row_blocks() * column_blocks(); }

  // Of the cuts that fill whole rounds, the one whose last thread ends first.
  void choose_tasks() {
    constexpr std::int64_t packing_cost = 8;  // of an element, in multiply-adds
    const std::int64_t least_rows = row_blocks();
    const std::int64_t least_columns = column_blocks();
    std::tuple best(std::numeric_limits<std::int64_t>::max(), task_rows_, task_columns_);
    for (std::int64_t down = least_rows; down < least_rows + threads_; ++down) {
      task_rows_ = round_up(ceil_div(rows_, down), band_rows);
      const std::int64_t bands = batches_ * slices_ * row_blocks();
      const std::int64_t across = round_up(bands * least_columns, threads_) / bands;
      task_columns_ = round_up(ceil_div(columns_, across), block_columns);
      const std::int64_t columns = std::min(task_columns_, columns_);
      const std::int64_t cost = task_rows_ * columns + packing_cost * (task_rows_ + columns);
      best = std::min(best, {ceil_div(tasks(), threads_) * cost, task_rows_, task_columns_});
    }
    std::tie(std::ignore, task_rows_, task_columns_) = best;
  }

  const Gemm& gemm_;
  bool transposed_;
  std::int64_t batches_, rows_, columns_, depth_;
  std::int64_t task_rows_, task_columns_;
  std::int64_t slices_ = 1;
  int threads_;
  Scratch scratch_;
  Scratch::Array<P> thread_scratch_;
  Scratch::Array<T> slice_results_;
};

}  // namespace

bool rounds(const Cpu& cpu, const Gemm& gemm) {
  return cpu.may_round && gemm.out.dtype() == DType::float32 &&
         repays_rounding(gemm.out.size(1), gemm.out.size(2), gemm.a.size(2));
}

std::int64_t workspace_bytes(const Cpu& cpu, const Gemm& gemm) {
  return most_bytes(gemm.out.dtype(), rounds(cpu, gemm),
                    [&]<class P>(P) { return Plan<P>(gemm, cpu.threads).workspace_bytes(); });
}

void run(const Cpu& cpu, const Gemm& gemm) {
  visit_operand(gemm.out.dtype(), rounds(cpu, gemm),
                [&]<class P>(P) { Plan<P>(gemm, cpu.threads).run(cpu.workspace); });
}

}  // namespace reel::kernels
