#pragma once

#include <cstddef>
#include <cstdint>

#include "reel/core/integers.h"

namespace reel::kernels::cpu {

/// Lays arrays out in a kernel's workspace, each on cache lines of its own. A plan that does so in
/// its constructor serves both workspace_bytes() and run(), so the two cannot disagree.
/// It reserves for the largest blocks that its size could have, not for the evened ones that it
/// has: a larger batch must never need less memory, or a search for the largest would stop short.
class Scratch {
 public:
  template <class T>
  class Array {
   public:
    Array() = default;
    T* in(std::byte* workspace, std::int64_t copy = 0) const {
      return reinterpret_cast<T*>(workspace + offset_ + copy * stride_);
    }

   private:
    friend Scratch;
    std::int64_t offset_ = 0;
    std::int64_t stride_ = 0;
  };

  /// `copies` arrays of `count` elements, such as one for each thread.
  template <class T>
  Array<T> add(std::int64_t count, std::int64_t copies = 1) {
    Array<T> array;
    array.offset_ = bytes_;
    array.stride_ = round_up(count * std::int64_t{sizeof(T)}, 64);
    bytes_ += copies * array.stride_;
    return array;
  }

  std::int64_t bytes() const { return bytes_; }

 private:
  std::int64_t bytes_ = 0;
};

}  // namespace reel::kernels::cpu
