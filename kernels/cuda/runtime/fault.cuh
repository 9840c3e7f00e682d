#pragma once

#include <cuda_runtime.h>

#include "reel/core/fault.h"

namespace reel::kernels::gpu {

/// Keeps `fault` for the host to throw, unless the record holds an earlier one.
__device__ inline void report(Fault* record, const Fault& fault) {
  if (atomicCAS(&record->kind, int{Fault::none}, fault.kind) != Fault::none) return;
  record->value = fault.value;
  record->context = fault.context;
}

}  // namespace reel::kernels::gpu
