#include <bit>

#include "reel/core/visit_dtype.h"
#include "reel/kernels/math.h"
#include "reel/kernels/stretches.h"

#include "cpu/runtime/vectorized.h"

namespace reel::kernels {
namespace {

using namespace cpu;

constexpr std::int64_t block_columns = 256;

// Too short for vectors. Places are gathered as bits, since a branch would mostly be mispredicted.
template <class T>
void search_short_run(const Stretches<T>& s, std::int64_t part) {
  const T* run = s.in + s.start(part);
  const std::int64_t rows = s.rows(part);
  T best = s.sign * run[0];
  for (std::int64_t row = 1; row < rows; ++row) best = std::max(best, s.sign * run[row]);
  std::uint32_t nans = 0;
  std::uint32_t ties = 0;
  for (std::int64_t row = 0; row < rows; ++row) {
    nans |= std::uint32_t{math::is_nan(run[row])} << row;
    ties |= std::uint32_t{s.sign * run[row] >= best} << row;
  }
  const int winner = std::countr_zero(nans != 0 ? nans : ties);
  s.store(part, 0, s.sign * run[winner], winner);
}

// The value first, in vectors; then, if it is wanted, its first place, while the run is in cache.
template <class T>
void search_run(const Stretches<T>& s, std::int64_t part) {
  const T* run = s.in + s.start(part);
  const T sign = s.sign;
  const std::int64_t rows = s.rows(part);
  const auto term = [=](std::int64_t i) { return sign * run[i]; };
  // Several vectors side by side, since a comparison that minds NaN takes many cycles.
  const T best = fold<64>(rows, term(0), term, [](T a, T b) { return math::beats(b, a) ? b : a; });
  std::int64_t row = 0;
  while (s.places != nullptr && math::beats(best, sign * run[row])) ++row;
  s.store(part, 0, best, row);
}

template <class T>
void search_columns(const Stretches<T>& s, std::int64_t part, std::int64_t first) {
  const std::int64_t columns = std::min(block_columns, s.inner - first);
  const std::int64_t rows = s.rows(part);
  const T* in = s.in + s.start(part) + first;
  const T sign = s.sign;
  T best[block_columns];
  T winner[block_columns];  // a row's number, exact in T, so that both share a vector width
  for (std::int64_t c = 0; c < columns; ++c) {
    best[c] = sign * in[c];
    winner[c] = 0;
  }
  for (std::int64_t row = 1; row < rows; ++row) {
    in += s.inner;
    const T number = T(row);
    for (std::int64_t c = 0; c < columns; ++c) {
      const T candidate = sign * in[c];
      const bool wins = math::beats(candidate, best[c]);
      winner[c] = wins ? number : winner[c];
      best[c] = wins ? candidate : best[c];
    }
  }
  for (std::int64_t c = 0; c < columns; ++c) {
    s.store(part, first + c, best[c], static_cast<std::int64_t>(winner[c]));
  }
}

}  // namespace

void run(const Cpu& cpu, const Extreme& extreme) {
  visit_floating(extreme.in.dtype(), [&]<class T>(T) {
    const Stretches<T> s(extreme);
    const std::int64_t blocks = ceil_div(s.inner, block_columns);
    const auto on_tasks = [&](std::int64_t begin, std::int64_t end) {
      vectorized([=] {
        for (std::int64_t task = begin; task < end; ++task) {
          if (s.inner == 1 && s.count <= 32) {
            search_short_run(s, task);
          } else if (s.inner == 1) {
            search_run(s, task);
          } else {
            search_columns(s, task / blocks, task % blocks * block_columns);
          }
        }
      });
    };
    parallel_ranges(cpu.threads, extreme.in.size(0) * s.parts * blocks,
                    s.rows(0) * std::min(s.inner, block_columns), on_tasks);
  });
}

}  // namespace reel::kernels
