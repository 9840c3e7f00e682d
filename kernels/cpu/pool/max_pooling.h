// Max pooling along vectors of channels, for a range of output pixels.
#pragma once

#include <cstdint>

#include "reel/kernels/window.h"

namespace reel::kernels::cpu {

/// The tensors of a MaxPool, or their gradients.
template <class T>
struct MaxPooling {
  Window window;
  std::int64_t channels;
  T *x, *y;
  std::int32_t* winners;
};

/// For the best instruction set at hand.
template <class T>
struct MaxPoolers {
  static MaxPoolers get();

  /// With `masks`, a maximum of zero has no winner.
  void (*forward)(const MaxPooling<T>& pool, bool masks, std::int64_t begin, std::int64_t end);
  /// Adds y to the winners in x. With `overwrite`, it sets the whole windows instead.
  void (*backward)(const MaxPooling<T>& pool, bool overwrite, std::int64_t begin, std::int64_t end);
};

}  // namespace reel::kernels::cpu
