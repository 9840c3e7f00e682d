#include "reel/kernels/sum.h"

#include <numeric>

#include "reel/core/visit_dtype.h"

#include "cpu/reduce/column_sums.h"

namespace reel::kernels {
namespace {

using namespace cpu;

bool sums_rows(const Sum& sum) { return sum.in.size(2) == 1; }

std::int64_t pieces_in_row(const Sum& sum) {
  return std::max<std::int64_t>(ceil_div(sum.in.size(1), task_elements), 1);
}

ColumnSums<1> column_sums(const Sum& sum) {
  return {sum.in.size(0), sum.in.size(1), sum.in.size(2)};
}

template <class T, class Finish>
void sum_rows(const Cpu& cpu, const Sum& sum, const Finish& finish) {
  const std::int64_t rows = sum.in.size(0);
  const std::int64_t length = sum.in.size(1);
  const std::int64_t pieces = pieces_in_row(sum);
  const T* in = sum.in.data<T>();
  auto* partial = reinterpret_cast<double*>(cpu.workspace);

  parallel_ranges(cpu.threads, rows * pieces, length, [&](std::int64_t begin, std::int64_t end) {
    vectorized([=] {
      for (std::int64_t piece = begin; piece < end; ++piece) {
        const std::int64_t first = piece % pieces * task_elements;
        const T* run = in + piece / pieces * length + first;
        const double total =
            sum_of(std::min(task_elements, length - first), [=](std::int64_t i) { return run[i]; });
        if (pieces == 1) {
          finish(piece, {total});
        } else {
          partial[piece] = total;
        }
      }
    });
  });
  for (std::int64_t row = 0; pieces > 1 && row < rows; ++row) {
    finish(row, {std::accumulate(partial + row * pieces, partial + (row + 1) * pieces, 0.0)});
  }
}

}  // namespace

std::int64_t workspace_bytes(const Cpu&, const Sum& sum) {
  if (!sums_rows(sum)) return column_sums(sum).workspace_bytes();
  const std::int64_t pieces = pieces_in_row(sum);
  return pieces == 1 ? 0 : sum.in.size(0) * pieces * std::int64_t{sizeof(double)};
}

void run(const Cpu& cpu, const Sum& sum) {
  visit_floating(sum.in.dtype(), [&]<class T>(T) {
    const auto finish = [&, out = sum.out.data<T>()](std::int64_t i, std::array<double, 1> total) {
      out[i] = static_cast<T>(sum.scale * total[0] + (sum.accumulate ? out[i] : 0));
    };
    if (sums_rows(sum)) return sum_rows<T>(cpu, sum, finish);
    const T* in = sum.in.data<T>();
    column_sums(sum).run(
        cpu, [=](std::int64_t i, std::int64_t) { return std::array{in[i]}; }, finish);
  });
}

}  // namespace reel::kernels
