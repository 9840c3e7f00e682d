#pragma once

#include <algorithm>
#include <bit>

#include "reel/kernels/convolution.h"

#include "cpu/runtime/parallel.h"
#include "cpu/runtime/scratch.h"
#include "cpu/runtime/vectorized.h"

namespace reel::kernels::cpu {

/// A filter's gradient is a sum over pixels or tiles. This cuts those items into slices by shape
/// alone, each with a sum of its own, and adds the sums in order. The first is the gradient itself.
template <class T>
class FilterSlices {
 public:
  struct Slice {
    std::int64_t begin, end;
    T* sum;  // laid out like the filter
    bool accumulate;
  };

  /// One slice for each `block` items, as far as there is room, which there always is for `least`.
  FilterSlices(const ConvFilterGradient& gradient, std::int64_t items, std::int64_t block,
               std::int64_t least, Scratch& scratch)
      : dfilter_(gradient.dfilter), accumulate_(gradient.accumulate), items_(items) {
    constexpr std::uint64_t room = 1 << 21;  // elements of all the sums
    const std::int64_t most =
        std::clamp<std::int64_t>(std::bit_floor(room / dfilter_.numel()), least, 32);
    count_ = std::min(ceil_div(items, block), most);
    sums_ = scratch.add<T>(dfilter_.numel(), std::max<std::int64_t>(count_ - 1, 0));
  }

  std::int64_t count() const { return count_; }
  std::int64_t longest() const { return ceil_div(items_, count_); }

  Slice at(std::int64_t slice, std::byte* workspace) const {
    return {.begin = items_ * slice / count_,
            .end = items_ * (slice + 1) / count_,
            .sum = slice == 0 ? dfilter_.data<T>() : sums_.in(workspace, slice - 1),
            .accumulate = slice == 0 && accumulate_};
  }

  void add_up(int threads, std::byte* workspace) const {
    T* total = dfilter_.data<T>();
    if (count_ == 0 && !accumulate_) std::fill_n(total, dfilter_.numel(), T(0));
    if (count_ <= 1) return;
    parallel_ranges(threads, dfilter_.numel(), 2, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t slice = 1; slice < count_; ++slice) {
        vectorized([=, sum = sums_.in(workspace, slice - 1)] {
          REEL_INDEPENDENT
          for (std::int64_t i = begin; i < end; ++i) total[i] += sum[i];
        });
      }
    });
  }

 private:
  Tensor dfilter_;
  bool accumulate_;
  std::int64_t items_, count_;
  Scratch::Array<T> sums_;
};

}  // namespace reel::kernels::cpu
