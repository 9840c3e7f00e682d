#include "reel/kernels/linalg.h"

#include "reel/core/visit_dtype.h"

#include "cpu/reduce/column_sums.h"

namespace reel::kernels {
namespace {

using namespace cpu;

bool is_along_rows(const Norm& norm) { return norm.in.size(2) == 1; }

std::int64_t pieces_in_row(const Norm& norm) {
  return std::max<std::int64_t>(ceil_div(norm.in.size(1), task_elements), 1);
}

template <class T>
ColumnSums<Squares<T>::terms> column_sums(const Norm& norm) {
  return {norm.in.size(0), norm.in.size(1), norm.in.size(2)};
}

template <class T>
Squares<T>::Sums sum_of_squares(const T* run, std::int64_t count) {
  return [=]<std::size_t... Term>(std::index_sequence<Term...>) {
    return std::array{
        sum_of(count, [=](std::int64_t i) { return Squares<T>::of(run[i])[Term]; })...};
  }(std::make_index_sequence<Squares<T>::terms>());
}

template <class T>
void norms_of_rows(const Cpu& cpu, const Norm& norm) {
  using Sums = Squares<T>::Sums;
  const std::int64_t rows = norm.in.size(0);
  const std::int64_t length = norm.in.size(1);
  const std::int64_t pieces = pieces_in_row(norm);
  const T* in = norm.in.data<T>();
  T* out = norm.out.data<T>();
  auto* partial = reinterpret_cast<Sums*>(cpu.workspace);

  parallel_ranges(cpu.threads, rows * pieces, length, [&](std::int64_t begin, std::int64_t end) {
    vectorized([=] {
      for (std::int64_t piece = begin; piece < end; ++piece) {
        const std::int64_t first = piece % pieces * task_elements;
        const Sums sums = sum_of_squares(in + piece / pieces * length + first,
                                         std::min(task_elements, length - first));
        if (pieces == 1) {
          out[piece] = Squares<T>::root(sums);
        } else {
          partial[piece] = sums;
        }
      }
    });
  });
  for (std::int64_t row = 0; pieces > 1 && row < rows; ++row) {
    Sums total{};
    for (std::int64_t piece = row * pieces; piece < (row + 1) * pieces; ++piece) {
      for (int term = 0; term < Squares<T>::terms; ++term) total[term] += partial[piece][term];
    }
    out[row] = Squares<T>::root(total);
  }
}

}  // namespace

void run(const Cpu& cpu, const Outer& outer) {
  const std::int64_t columns = outer.b.numel();
  visit_floating(outer.out.dtype(), [&]<class T>(T) {
    const T* a = outer.a.data<T>();
    const T* b = outer.b.data<T>();
    T* out = outer.out.data<T>();
    parallel_ranges(cpu.threads, outer.out.numel(), 1, [=](std::int64_t begin, std::int64_t end) {
      vectorized([=] {
        for (std::int64_t row = begin / columns; row * columns < end; ++row) {
          const T factor = a[row];
          T* to = out + row * columns;
          const std::int64_t first = std::max<std::int64_t>(begin - row * columns, 0);
          const std::int64_t stop = std::min(end - row * columns, columns);
          REEL_INDEPENDENT
          for (std::int64_t j = first; j < stop; ++j) to[j] = factor * b[j];
        }
      });
    });
  });
}

std::int64_t workspace_bytes(const Cpu&, const Norm& norm) {
  return visit_floating(norm.in.dtype(), [&]<class T>(T) -> std::int64_t {
    if (!is_along_rows(norm)) return column_sums<T>(norm).workspace_bytes();
    const std::int64_t pieces = pieces_in_row(norm);
    return pieces == 1 ? 0 : norm.in.size(0) * pieces * sizeof(typename Squares<T>::Sums);
  });
}

void run(const Cpu& cpu, const Norm& norm) {
  visit_floating(norm.in.dtype(), [&]<class T>(T) {
    if (is_along_rows(norm)) return norms_of_rows<T>(cpu, norm);
    const T* in = norm.in.data<T>();
    T* out = norm.out.data<T>();
    column_sums<T>(norm).run(
        cpu, [=](std::int64_t i, std::int64_t) { return Squares<T>::of(in[i]); },
        [=](std::int64_t i, const auto& sums) { out[i] = Squares<T>::root(sums); });
  });
}

void run(const Cpu& cpu, const Band& band) {
  if (band.out.numel() == 0) return;
  const std::int64_t rows = band.in.size(-2);
  const std::int64_t columns = band.in.size(-1);
  visit_floating(band.in.dtype(), [&]<class T>(T) {
    const T* in = band.in.data<T>();
    T* out = band.out.data<T>();
    const auto on_rows = [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t row = begin; row < end; ++row) {
        const std::int64_t i = row % rows;
        const auto first = std::clamp<std::int64_t>(i + band.lowest, 0, columns);
        const auto stop = std::clamp<std::int64_t>(i + band.highest + 1, first, columns);
        const T* from = in + row * columns;
        T* to = out + row * columns;
        std::fill(to, to + first, T(0));
        std::copy(from + first, from + stop, to + first);
        std::fill(to + stop, to + columns, T(0));
      }
    };
    parallel_ranges(cpu.threads, band.out.numel() / columns, columns, on_rows);
  });
}

}  // namespace reel::kernels
