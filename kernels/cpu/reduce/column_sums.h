#pragma once

#include <algorithm>
#include <array>

#include "reel/kernels/launch.h"

#include "cpu/runtime/parallel.h"
#include "cpu/runtime/vectorized.h"

namespace reel::kernels::cpu {

/// Sums `Terms` expressions down each column of `matrices` matrices, in float64. Rows are cut into
/// slices by shape alone, and the slices' sums are added in order.
template <int Terms>
class ColumnSums {
 public:
  using Sums = std::array<double, Terms>;

  ColumnSums(std::int64_t matrices, std::int64_t rows, std::int64_t columns)
      : matrices_(matrices), rows_(rows), columns_(columns) {
    const std::int64_t width = std::clamp<std::int64_t>(columns, 1, block_columns);
    slice_rows_ = std::max({2 * task_elements / width, ceil_div(rows, most_slices)});
    slices_ = std::max<std::int64_t>(ceil_div(rows, slice_rows_), 1);
  }

  std::int64_t workspace_bytes() const {
    return slices_ == 1 ? 0 : matrices_ * slices_ * columns_ * std::int64_t{sizeof(Sums)};
  }

  /// `term(element, column)` gives an array of Terms numbers, where `element` is an offset into
  /// contiguous [matrices, rows, columns]. `finish(matrix * columns + column, sums)` takes each
  /// result.
  template <class Term, class Finish>
  void run(const Cpu& cpu, const Term& term, const Finish& finish) const {
    auto* partial = reinterpret_cast<Sums*>(cpu.workspace);  // [matrices, slices, columns]
    const std::int64_t blocks = ceil_div(columns_, block_columns);

    const auto sum_block = [&](std::int64_t task) {
      const std::int64_t slice = task / blocks;  // counted through all the matrices
      const std::int64_t first_row = slice % slices_ * slice_rows_;
      const std::int64_t first = task % blocks * block_columns;
      const std::int64_t count = std::min(block_columns, columns_ - first);
      double sums[Terms][block_columns];
      add_rows(term, slice / slices_ * rows_ + first_row, std::min(slice_rows_, rows_ - first_row),
               first, count, sums);
      for (std::int64_t c = 0; c < count; ++c) {
        Sums column;
        for (int t = 0; t < Terms; ++t) column[t] = sums[t][c];
        if (slices_ == 1) {
          finish(slice * columns_ + first + c, column);
        } else {
          partial[slice * columns_ + first + c] = column;
        }
      }
    };
    const std::int64_t cost = std::min(rows_, slice_rows_) * std::min(columns_, block_columns);
    parallel_ranges(cpu.threads, matrices_ * slices_ * blocks, cost,
                    [&](std::int64_t task, std::int64_t end) {
                      for (; task < end; ++task) sum_block(task);
                    });
    if (slices_ == 1) return;

    parallel_ranges(cpu.threads, matrices_ * columns_, slices_,
                    [&](std::int64_t result, std::int64_t end) {
                      for (; result < end; ++result) finish(result, add_slices(partial, result));
                    });
  }

 private:
  static constexpr std::int64_t block_columns = 512;
  static constexpr std::int64_t most_slices = 128;

  template <class Term>
  void add_rows(const Term& term, std::int64_t first_row, std::int64_t rows, std::int64_t first,
                std::int64_t count, double (&sums)[Terms][block_columns]) const {
    for (auto& row : sums) std::fill_n(row, count, 0.0);
    vectorized([=, &sums, stride = columns_] {
      std::int64_t at = first_row * stride + first;
      // It widens once for four rows, one from each quarter: four streams that are easy to predict.
      const std::int64_t quarter = rows / 4 * stride;
      for (std::int64_t left = rows / 4; left > 0; --left, at += stride) {
        REEL_INDEPENDENT
        for (std::int64_t c = 0; c < count; ++c) {
          const auto a = term(at + c, first + c);
          const auto b = term(at + quarter + c, first + c);
          const auto d = term(at + 2 * quarter + c, first + c);
          const auto e = term(at + 3 * quarter + c, first + c);
          for (int t = 0; t < Terms; ++t) sums[t][c] += (a[t] + b[t]) + (d[t] + e[t]);
        }
      }
      at += 3 * quarter;
      for (std::int64_t left = rows % 4; left > 0; --left, at += stride) {
        REEL_INDEPENDENT
        for (std::int64_t c = 0; c < count; ++c) {
          const auto a = term(at + c, first + c);
          for (int t = 0; t < Terms; ++t) sums[t][c] += a[t];
        }
      }
    });
  }

  Sums add_slices(const Sums* partial, std::int64_t result) const {
    partial += result / columns_ * slices_ * columns_ + result % columns_;
    Sums total{};
    for (std::int64_t slice = 0; slice < slices_; ++slice) {
      for (int t = 0; t < Terms; ++t) total[t] += partial[slice * columns_][t];
    }
    return total;
  }

  std::int64_t matrices_, rows_, columns_;
  std::int64_t slice_rows_, slices_;
};

}  // namespace reel::kernels::cpu
