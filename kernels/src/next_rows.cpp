#include "reel/kernels/next_rows.h"

#include <algorithm>

namespace reel::kernels {

void run(const Cpu&, const NextRows& next) {
  std::int64_t& cursor = *next.cursor.data<std::int64_t>();
  for (std::int64_t row = 0; row < next.out[0].size(0); ++row) {
    const std::int64_t source = next.order.data<std::int64_t>()[cursor++];
    for (const int i : {0, 1}) {
      const std::int64_t bytes = bytes_per_row(next.out[i]);
      std::copy_n(static_cast<const std::byte*>(next.in[i].raw_data()) + source * bytes, bytes,
                  static_cast<std::byte*>(next.out[i].raw_data()) + row * bytes);
    }
  }
}

}  // namespace reel::kernels
