#include "fit/step_timer.h"

#include <algorithm>

namespace reel {

void StepTimer::end_group() {
  if (steps_ > 0) groups_.push_back({1e3 * clock_.seconds() / double(steps_), steps_});
  steps_ = 0;
}

double StepTimer::median_ms() const {
  // The first group fills the pool and makes the optimizer's state, so it counts only if alone.
  std::vector<Group> warm(groups_.begin() + (groups_.size() > 1 ? 1 : 0), groups_.end());
  std::ranges::sort(warm, {}, &Group::step_ms);
  std::int64_t total = 0;
  for (const Group& group : warm) total += group.steps;
  std::int64_t passed = 0;
  for (const Group& group : warm) {
    passed += group.steps;
    if (2 * passed >= total) return group.step_ms;
  }
  return 0;
}

}  // namespace reel
