#pragma once

namespace reel::checks {

/// While it lives, this thread's parallel loops run their tasks from the last to the first, each as
/// another worker. A result that depends on the schedule then differs for sure, and not by chance.
class ScrambledTasks {
 public:
  ScrambledTasks();
  ~ScrambledTasks();
  ScrambledTasks(const ScrambledTasks&) = delete;
  ScrambledTasks& operator=(const ScrambledTasks&) = delete;
};

}  // namespace reel::checks
