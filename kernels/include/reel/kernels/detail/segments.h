#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "reel/kernels/cpu.h"

namespace reel::kernels::cpu {

/// Arrays laid end to end and cut into tasks by their sizes alone, so that small ones share a task.
class Segments {
 public:
  void add(std::int64_t size) {
    sizes_.push_back(size);
    starts_.push_back(starts_.back() + round_up(size, 16));
  }

  std::int64_t tasks() const { return ceil_div(starts_.back(), task_size); }

  /// Calls `body(array, begin, end)` for each stretch of an array that falls to the task.
  template <class Body>
  void for_each_in(std::int64_t task, const Body& body) const {
    const std::int64_t begin = task * task_size;
    const std::int64_t end = std::min(begin + task_size, starts_.back());
    const auto first = std::ranges::upper_bound(starts_, begin) - starts_.begin() - 1;
    for (auto i = first; starts_[i] < end; ++i) {
      body(i, std::max(begin, starts_[i]) - starts_[i], std::min(end - starts_[i], sizes_[i]));
    }
  }

 private:
  // Long runs let the hardware prefetch the four streams that Adam reads.
  static constexpr std::int64_t task_size = 4 * task_elements;

  std::vector<std::int64_t> sizes_;
  std::vector<std::int64_t> starts_{0};
};

}  // namespace reel::kernels::cpu
