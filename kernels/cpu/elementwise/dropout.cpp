#include "reel/kernels/dropout.h"

#include <algorithm>

#include "reel/core/visit_dtype.h"

#include "cpu/runtime/parallel.h"
#include "cpu/runtime/vectorized.h"

namespace reel::kernels {
namespace {

using namespace cpu;

constexpr std::int64_t longest_run = 256;

// The counters of `count` places in a group's rows, from place `first` in memory on.
void list_counters(const DropoutMask& mask, std::int64_t group, std::int64_t first,
                   std::int64_t count, std::uint64_t* counters) {
  std::int64_t pixel = first / mask.channels;
  std::int64_t channel = first % mask.channels;
  while (count > 0) {
    const std::int64_t length = std::min(count, mask.channels - channel);
    const std::uint64_t start = mask.counter(group, channel, pixel);
    for (std::int64_t i = 0; i < length; ++i) counters[i] = start + i * mask.pixels;
    counters += length;
    count -= length;
    channel = 0;
    ++pixel;
  }
}

void draw_run(const DropoutMask& mask, std::uint64_t key, std::int64_t group, std::int64_t first,
              std::int64_t count, std::uint8_t* kept) {
  std::uint64_t counters[longest_run];
  list_counters(mask, group, first, count, counters);
  std::uint32_t bits[longest_run];  // bytes would make the vector loop too wide for the registers
  for (std::int64_t i = 0; i < count; ++i) bits[i] = mask.kept_bits(philox(key, counters[i]));
  for (std::int64_t i = 0; i < count; ++i) kept[i] = static_cast<std::uint8_t>(bits[i]);
}

template <class T>
void apply_run(const DropoutMask& mask, std::int64_t group, std::int64_t count,
               const std::uint8_t* kept, const T* x, T* y) {
  for (int word = 0; word < DropoutMask::group_rows; ++word) {
    const std::int64_t row = mask.row(group, word);
    if (row < 0 || row >= mask.rows) continue;
    const std::int64_t at = row * mask.row_size();
    REEL_INDEPENDENT
    for (std::int64_t i = 0; i < count; ++i) y[at + i] = x[at + i] * mask.factor<T>(kept[i], word);
  }
}

}  // namespace

void run(const Cpu&, const NextKey& next) {
  auto* step = next.step.data<std::int64_t>();
  *next.key.data<std::int64_t>() =
      static_cast<std::int64_t>(key_of_step(next.stream, step ? (*step)++ : 0));
}

void run(const Cpu& cpu, const Dropout& dropout) {
  const DropoutMask mask = dropout.mask;
  const auto* key = dropout.key.data<std::int64_t>();
  auto* kept = dropout.kept.data<std::uint8_t>();
  const std::int64_t runs = ceil_div(mask.row_size(), longest_run);
  const std::int64_t cost = DropoutMask::group_rows * std::min(mask.row_size(), longest_run);
  visit_floating(dropout.x.dtype(), [&]<class T>(T) {
    T* y = dropout.y.data<T>();
    const T* x = dropout.x.data<T>();
    const auto on_runs = [&](std::int64_t begin, std::int64_t end) {
      vectorized([=] {
        for (std::int64_t i = begin; i < end; ++i) {
          const std::int64_t group = i / runs;
          const std::int64_t first = i % runs * longest_run;
          const std::int64_t count = std::min(longest_run, mask.row_size() - first);
          std::uint8_t* bits = kept + group * mask.row_size() + first;
          if (key) draw_run(mask, *key, group, first, count, bits);
          apply_run(mask, group, count, bits, x + first, y + first);
        }
      });
    };
    parallel_ranges(cpu.threads, mask.groups() * runs, cost, on_runs);
  });
}

}  // namespace reel::kernels
