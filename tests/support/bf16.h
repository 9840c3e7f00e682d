#pragma once

#include "reel/core/context.h"
#include "reel/kernels/simd.h"

namespace reel::testing {

/// A context that rounds on any processor: by emulation, if it must or is told to.
class InBf16 {
 public:
  explicit InBf16(int threads = 2, bool emulate = !kernels::gains_from_bf16())
      : context({.threads = threads, .precision = Precision::bf16}) {
    kernels::emulate_bf16(emulate);
  }
  ~InBf16() { kernels::emulate_bf16(false); }
  InBf16(const InBf16&) = delete;
  InBf16& operator=(const InBf16&) = delete;

  Context context;
};

}  // namespace reel::testing
