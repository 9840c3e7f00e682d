#pragma once

#include <map>
#include <typeindex>

#include "reel/core/tracer.h"

namespace reel::testing {

/// Counts its thread's launches while it lives.
class KernelCounts final : Tracer {
 public:
  KernelCounts() : Tracer(/*hears_dry_runs=*/false) {}

  template <class Kernel>
  int of() {
    return counts_[typeid(Kernel)];
  }

 private:
  void begin_kernel(Device, const std::type_info& kernel) override { ++counts_[kernel]; }

  std::map<std::type_index, int> counts_;
};

}  // namespace reel::testing
