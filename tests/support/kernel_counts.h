#pragma once

#include <map>
#include <typeindex>

#include "reel/kernels/timeline.h"

namespace reel::testing {

/// Counts its thread's launches while it lives.
class KernelCounts final : kernels::Timeline {
 public:
  KernelCounts() { kernels::current_timeline = this; }
  ~KernelCounts() override { kernels::current_timeline = nullptr; }

  template <class Kernel>
  int of() {
    return counts_[typeid(Kernel)];
  }

 private:
  void begin_kernel(Device, const std::type_info& kernel) override { ++counts_[kernel]; }
  void begin_backward(std::string_view) override {}
  void begin_section(std::string_view) override {}
  void end() override {}
  void end_op(std::string_view) override {}

  std::map<std::type_index, int> counts_;
};

}  // namespace reel::testing
