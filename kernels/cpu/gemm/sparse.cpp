// The nonzeros of a are found once, for groups of rows and shallow blocks of depth. A task then
// carries one group through one strip of b's columns, a block at a time.
#include "cpu/gemm/sparse.h"

#include <algorithm>
#include <cmath>

#include "cpu/gemm/blocked.h"
#include "cpu/runtime/parallel.h"

namespace reel::kernels::cpu {
namespace {

constexpr std::int64_t least_rows = 96, least_columns = 512, least_depth = 96;
constexpr std::int64_t most_depth = 1 << 14;  // bounds the workspace, and the rounding of one chain

constexpr std::int64_t group_rows = 256;
constexpr std::int64_t block_bytes = 24 << 10;  // of b, in the first-level cache
constexpr std::int64_t most_block_depth = 192;  // a depth fits a byte
constexpr std::int64_t room = 1 << 20;          // elements of a, unless one group has more
constexpr std::int64_t row_padding = 16;

}  // namespace

template <class T>
SparseGemm<T>::SparseGemm(std::int64_t rows, std::int64_t columns, std::int64_t depth, int threads)
    : rows_(rows), columns_(columns), depth_(depth), threads_(threads) {
  if (rows < least_rows || columns < least_columns || depth < least_depth) return;
  block_depth_ = std::min<std::int64_t>(block_bytes / sizeof(T) / strips_.width, most_block_depth);
  blocks_ = ceil_div(std::min(depth, most_depth), block_depth_);
  groups_at_once_ = std::min(ceil_div(room, group_rows * depth), ceil_div(rows, group_rows));
  // A Scratch may not shrink as the depth grows, as groups_at_once_ does.
  const std::int64_t slots =
      std::min(ceil_div(rows, group_rows) * blocks_,
               2 * room / (group_rows * std::min(block_depth_, least_depth)) + blocks_);
  const std::int64_t slot_rows = std::min(rows, group_rows) + 1;
  values_ = scratch_.add<T>(slot_rows * block_depth_, slots);
  depths_ = scratch_.add<std::uint8_t>(slot_rows * block_depth_, slots);
  counts_ = scratch_.add<std::uint8_t>(slot_rows, slots);
  const std::int64_t workers =
      workers_for(threads, ceil_div(rows, group_rows) * ceil_div(columns, strips_.width));
  sums_ = scratch_.add<T>(slot_rows * (strips_.width + row_padding), workers);
  panels_ =
      scratch_.add<T>(std::max(BlockedGemm<T>::scratch_elements(slot_rows, strips_.width, depth),
                               std::max(block_depth_, block_columns) * strips_.width),
                      workers);
}

template <class T>
std::int64_t SparseGemm<T>::workspace_bytes(std::int64_t rows, std::int64_t columns,
                                            std::int64_t depth, int threads) {
  if (std::max(rows, columns) < least_columns) return 0;
  return std::max(SparseGemm(rows, columns, depth, threads).scratch_.bytes(),
                  SparseGemm(columns, rows, depth, threads).scratch_.bytes());
}

template <class T>
bool SparseGemm<T>::try_either_way(const WholeGemm<T>& product, bool against_bf16, int threads,
                                   std::byte* workspace) {
  if (std::max(product.rows, product.columns) < least_columns) return false;
  const auto try_as = [&](const WholeGemm<T>& way) {
    const SparseGemm method(way.rows, way.columns, way.depth, threads);
    if (method.time_for(way.a) >= (against_bf16 ? 0.5 : 1)) return false;
    method.run(way, workspace);
    return true;
  };
  return try_as(product) || try_as(product.transposed());
}

template <class T>
double SparseGemm<T>::time_for(Matrix<const T> a) const {
  if (blocks_ == 0 || depth_ > most_depth) return INFINITY;
  // Steps of irrational length spread evenly over a square, and meet no pattern.
  constexpr int samples = 256;
  int zeros = 0;
  for (std::uint32_t i = 1; i <= samples; ++i) {
    const std::uint64_t down = i * 0xC13FA9A9U;
    const std::uint64_t across = i * 0x91E10DA5U;
    zeros += *a.from(down * rows_ >> 32, across * depth_ >> 32).data == 0;
  }
  // The terms, the search for them, and packing b.
  return 1.45 * (samples - zeros) / samples + 96.0 / columns_ + 12.0 / rows_;
}

template <class T>
void SparseGemm<T>::run(const WholeGemm<T>& product, std::byte* workspace) const {
  const std::int64_t step = even_block(rows_, group_rows);
  const std::int64_t strips = ceil_div(columns_, strips_.width);
  for (std::int64_t first = 0; first < rows_; first += groups_at_once_ * step) {
    const std::int64_t groups = std::min(groups_at_once_, ceil_div(rows_ - first, step));
    const auto group = [&](std::int64_t slot) {
      const std::int64_t row = first + slot * step;
      return Group{row, std::min(step, rows_ - row), slot};
    };
    parallel_for(threads_, groups * blocks_, [&](std::int64_t task, int) {
      find_nonzeros(product.a, group(task / blocks_), task % blocks_, workspace);
    });
    parallel_for(threads_, groups * strips, [&](std::int64_t task, int worker) {
      multiply_strip(product, group(task / strips), task % strips * strips_.width, workspace,
                     worker);
    });
  }
}

template <class T>
SparseRows<T> SparseGemm<T>::nonzeros(Group group, std::int64_t block, std::byte* workspace) const {
  const std::int64_t slot = group.slot * blocks_ + block;
  return {values_.in(workspace, slot), depths_.in(workspace, slot), counts_.in(workspace, slot),
          group.rows + 1};
}

// One more row holds zeros that are not skipped: its sums are NaN where b is not finite.
template <class T>
void SparseGemm<T>::find_nonzeros(Matrix<const T> a, Group group, std::int64_t block,
                                  std::byte* workspace) const {
  const auto [values, depths, counts, rows] = nonzeros(group, block, workspace);
  const std::int64_t depth = std::min(block_depth_, depth_ - block * block_depth_);
  std::int64_t found = 0;
  for (std::int64_t row = 0; row < group.rows; ++row) {
    const T* element = a.from(group.row + row, block * block_depth_).data;
    const std::int64_t before = found;
    for (std::int64_t k = 0; k < depth; ++k, element += a.column_stride) {
      const T value = *element;
      values[found] = value;
      depths[found] = static_cast<std::uint8_t>(k);
      found += value != 0;
    }
    counts[row] = static_cast<std::uint8_t>(found - before);
  }
  std::fill_n(values + found, depth, T(0));
  for (std::int64_t k = 0; k < depth; ++k) depths[found + k] = static_cast<std::uint8_t>(k);
  counts[group.rows] = static_cast<std::uint8_t>(depth);
}

template <class T>
void SparseGemm<T>::multiply_strip(const WholeGemm<T>& product, Group group, std::int64_t column,
                                   std::byte* workspace, int worker) const {
  const Panels<T> panels = Panels<T>::get();
  const std::int64_t width = strips_.width;
  const std::int64_t first = std::min(column, columns_ - width);  // the last strip overlaps
  const Matrix<const T> b = product.b.from(0, first);
  const std::int64_t stride = width + row_padding;
  T* sums = sums_.in(workspace, worker);
  T* scratch = panels_.in(workspace, worker);

  const std::int64_t steps = group.rows * Lookahead::period;
  Lookahead result =
      lookahead_of(product.c.from(group.row, first), group.rows, width, blocks_ * steps);
  for (std::int64_t block = 0; block < blocks_; ++block) {
    const std::int64_t k = block * block_depth_;
    const std::int64_t depth = std::min(block_depth_, depth_ - k);
    Lookahead next;
    if (k + depth < depth_) next = lookahead_of(b.from(k + depth, 0), depth, width, steps);
    strips_.multiply({.sums = sums,
                      .sums_stride = stride,
                      .a = nonzeros(group, block, workspace),
                      .b = panels.pack(b.from(k, 0), depth, width, scratch),
                      .accumulate = block > 0,
                      .next_b = &next,
                      .result = &result});
  }

  // Zero times infinity is NaN, so then no term may be left out.
  const T* probe = sums + group.rows * stride;
  if (std::any_of(probe, probe + width, [](T sum) { return std::isnan(sum); })) {
    BlockedGemm<T>{sums, stride, product.a.from(group.row, 0), b, group.rows, width, depth_}.run(
        scratch);
  }
  product.store(group.row, column, {sums + (column - first), stride, 1}, group.rows,
                first + width - column, scratch);
}

template class SparseGemm<float>;
template class SparseGemm<double>;

}  // namespace reel::kernels::cpu
