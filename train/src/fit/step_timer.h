#pragma once

#include <cstdint>
#include <vector>

#include "reel/core/stopwatch.h"

namespace reel {

/// Times steps in groups, each of which ends in a wait for the device.
class StepTimer {
 public:
  void start_group() { clock_.restart(); }
  void count_step() { ++steps_; }
  /// Does nothing if the group has no steps.
  void end_group();

  /// The median over steps, each taking its group's mean time; 0 without any.
  double median_ms() const;

 private:
  struct Group {
    double step_ms;
    std::int64_t steps;
  };

  Stopwatch clock_;
  std::int64_t steps_ = 0;
  std::vector<Group> groups_;
};

}  // namespace reel
