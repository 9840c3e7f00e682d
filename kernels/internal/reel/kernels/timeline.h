#pragma once

#include <string_view>
#include <typeinfo>

#include "reel/core/device.h"

namespace reel::kernels {

/// What a profiler is told by launch, the tape and ProfileSection. Spans nest, and end() ends the
/// innermost; it also comes for a span that began before the profiler did.
class Timeline {
 public:
  Timeline() = default;
  virtual ~Timeline() = default;
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;

  virtual void begin_kernel(Device device, const std::type_info& kernel) = 0;
  virtual void begin_backward(std::string_view op) = 0;
  virtual void begin_section(std::string_view name) = 0;
  virtual void end() = 0;
  /// An op is known by name only when it is over: the kernels since the last one were its.
  virtual void end_op(std::string_view op) = 0;
};

/// Null unless this thread is being profiled, so that each hook then costs one test.
inline constinit thread_local Timeline* current_timeline = nullptr;

/// Null in a dry run too.
inline Timeline* timeline_for(Device device) {
  return device.is_dry_run() ? nullptr : current_timeline;
}

}  // namespace reel::kernels
