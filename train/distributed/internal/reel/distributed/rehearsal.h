#pragma once

#include <utility>

#include "reel/core/device.h"

namespace reel {

/// While it lives, its thread takes the memory of parallel training and evaluation but sends
/// nothing, as in a dry run. So each rank can try a batch size by itself, and fail by itself.
class Rehearsal {
 public:
  Rehearsal() : outer_(std::exchange(active_, true)) {}
  ~Rehearsal() { active_ = outer_; }
  Rehearsal(const Rehearsal&) = delete;
  Rehearsal& operator=(const Rehearsal&) = delete;

  /// Whether work on this device is only rehearsed.
  static bool covers(Device device) { return active_ || device.is_dry_run(); }

 private:
  static inline constinit thread_local bool active_ = false;
  bool outer_;
};

}  // namespace reel
