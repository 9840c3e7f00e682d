#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "reel/core/random.h"

namespace reel {

/// A hash of all that is added, in order. It tells accidents, not forgeries. Checkpoints store
/// it, so it must not change: the samples in tests/formats hold it, and libstdc++'s hash, in place.
class Fingerprint {
 public:
  void add(std::uint64_t number) { state_ = state_ / number; }
  void add(std::string_view text) { add(std::hash<std::string_view>()(text)); }
  template <class T>
  void add_bytes(std::span<T> values) {
    add({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
  }

  std::uint64_t value() const { return state_.key(); }

 private:
  RandomStream state_{0};
};

/// Calls `visit(begin, end)` on short runs of rows: on all, or if they take more than `most_bytes`,
/// on about that much, evenly spread from the first run to the last.
template <class Visit>
void sample_runs(std::int64_t rows, std::int64_t row_bytes, std::int64_t most_bytes,
                 const Visit& visit) {
  constexpr std::int64_t run_bytes = 1 << 16;
  const std::int64_t length =
      std::max<std::int64_t>(1, run_bytes / std::max<std::int64_t>(1, row_bytes));
  const std::int64_t runs = (rows + length - 1) / length;
  const std::int64_t step = 1 + rows * row_bytes / (most_bytes + 1);
  for (std::int64_t run = 0; run < runs; ++run) {
    if (run % step == 0 || run + 1 == runs) visit(run * length, std::min(rows, (run + 1) * length));
  }
}

}  // namespace reel
