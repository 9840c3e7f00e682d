#include "reel/kernels/index.h"

#include <algorithm>

#include "reel/core/fault.h"
#include "reel/core/visit_dtype.h"

#include "cpu/runtime/parallel.h"

namespace reel::kernels {
namespace {

using namespace cpu;

struct Picks {
  Picks(const Tensor& picked, const Tensor& whole, const Tensor& numbers)
      : outer(picked.size(0)),
        picks(picked.size(1)),
        inner(picked.size(2)),
        count(whole.size(1)),
        whole_rows(numbers.dim() == 1),
        index(numbers.data<std::int64_t>()) {}

  std::int64_t outer, picks, inner, count;
  bool whole_rows;
  const std::int64_t* index;
};

void check_indices(const Tensor& index, std::int64_t count) {
  for (const std::int64_t number : std::span(index.data<std::int64_t>(), index.numel())) {
    if (number < 0 || number >= count) throw_fault({Fault::index, double(number), count});
  }
}

template <class T>
void gather_rows(const Picks& p, T* out, const T* in, std::int64_t row, std::int64_t end) {
  std::int64_t j = row % p.picks;
  in += row / p.picks * p.count * p.inner;
  for (; row < end; ++row) {
    T* to = out + row * p.inner;
    if (!p.whole_rows) {
      const std::int64_t* index = p.index + row * p.inner;
      for (std::int64_t i = 0; i < p.inner; ++i) to[i] = in[index[i] * p.inner + i];
    } else if (p.inner == 1) {
      *to = in[p.index[j]];
    } else {
      std::copy_n(in + p.index[j] * p.inner, p.inner, to);
    }
    if (++j == p.picks) {
      j = 0;
      in += p.count * p.inner;
    }
  }
}

// Adds what goes to the rows from `first` to `stop` of out[o].
template <class T>
void scatter_into(const Picks& p, T* out, const T* in, std::int64_t o, std::int64_t first,
                  std::int64_t stop) {
  out += o * p.count * p.inner;
  const auto owns = [=](std::int64_t row) { return row >= first && row < stop; };
  for (std::int64_t j = 0; j < p.picks; ++j) {
    const std::int64_t at = (o * p.picks + j) * p.inner;
    if (!p.whole_rows) {
      for (std::int64_t i = 0; i < p.inner; ++i) {
        if (const std::int64_t row = p.index[at + i]; owns(row))
          out[row * p.inner + i] += in[at + i];
      }
    } else if (owns(p.index[j])) {
      T* to = out + p.index[j] * p.inner;
      REEL_INDEPENDENT
      for (std::int64_t i = 0; i < p.inner; ++i) to[i] += in[at + i];
    }
  }
}

}  // namespace

void run(const Cpu& cpu, const Gather& gather) {
  const Picks p(gather.out, gather.in, gather.index);
  check_indices(gather.index, p.count);
  visit_dtype(gather.out.dtype(), [&]<class T>(T) {
    const auto on_rows = [p, out = gather.out.data<T>(), in = gather.in.data<T>()](
                             std::int64_t row, std::int64_t end) {
      gather_rows(p, out, in, row, end);
    };
    parallel_ranges(cpu.threads, p.outer * p.picks, p.inner, on_rows);
  });
}

void run(const Cpu& cpu, const ScatterAdd& scatter) {
  if (scatter.in.numel() == 0) return;
  const Picks p(scatter.in, scatter.out, scatter.index);
  // The parts may go by the threads: an element's terms come in the same order whoever owns it.
  const std::int64_t parts = ceil_div(cpu.threads, p.outer);
  const std::int64_t rows = ceil_div(p.count, parts);
  visit_floating(scatter.out.dtype(), [&]<class T>(T) {
    const auto on_parts = [&, out = scatter.out.data<T>(), in = scatter.in.data<T>()](
                              std::int64_t begin, std::int64_t end) {
      vectorized([=] {
        for (std::int64_t part = begin; part < end; ++part) {
          const std::int64_t first = part % parts * rows;
          scatter_into(p, out, in, part / parts, first, std::min(first + rows, p.count));
        }
      });
    };
    parallel_ranges(cpu.threads, p.outer * parts, p.picks * p.inner / parts, on_parts);
  });
}

}  // namespace reel::kernels
