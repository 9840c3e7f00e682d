#include "reel/kernels/order.h"

#include <algorithm>
#include <numeric>

#include "reel/kernels/cpu.h"

namespace reel::kernels {

void run(const Cpu& cpu, const Argsort& sort) {
  const std::int64_t length = sort.x.size(1);
  visit_ordered(sort.x.dtype(), [&]<class T>(T) {
    const auto on_rows = [&, x = sort.x.data<T>(), all = sort.places.data<std::int64_t>()](
                             std::int64_t row, std::int64_t end) {
      for (; row < end; ++row) {
        const auto before = [&](std::int64_t a, std::int64_t b) {
          return precedes(x + row * length, a, b, sort.descending);
        };
        std::int64_t* places = all + row * length;
        std::iota(places, places + length, 0);
        std::nth_element(places, places + sort.count, places + length, before);
        std::sort(places, places + sort.count, before);
      }
    };
    cpu::parallel_ranges(cpu.threads, sort.x.size(0), 16 * length, on_rows);
  });
}

void run(const Cpu& cpu, const CumulativeSum& scan) {
  const std::int64_t length = scan.x.size(1);
  visit_ordered(scan.x.dtype(), [&]<class T>(T) {
    const auto on_rows = [&, y = scan.y.data<T>(), x = scan.x.data<T>()](std::int64_t row,
                                                                         std::int64_t end) {
      for (; row < end; ++row) {
        RunningSum<T> sum = 0;
        for (std::int64_t j = 0; j < length; ++j) {
          const std::int64_t at = row * length + (scan.reverse ? length - 1 - j : j);
          y[at] = T(sum += x[at]);
        }
      }
    };
    cpu::parallel_ranges(cpu.threads, scan.x.size(0), length, on_rows);
  });
}

}  // namespace reel::kernels
