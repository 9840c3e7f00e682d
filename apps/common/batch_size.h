// The batch size of a command that trains: given, searched for, or kept from a checkpoint.
#pragma once

#include <cstdint>
#include <vector>

#include "reel/batch/search.h"

#include "common/run.h"
#include "common/training_flags.h"

namespace reel::apps {

class AutoBatchSize {
 public:
  /// Lets --batch-size among `flags` take "auto" and "largest".
  void extend(std::vector<Flag>& flags);

  /// Finds the size if it is open, and puts it into the recipe and into the flags, for config.toml.
  /// Fails, with the sizes that would do, if the job does not fit. Several ranks take the smallest
  /// of the sizes that they find.
  void settle(const Run& run, TrainingFlags& flags, Recipe& recipe, const BatchJob& job,
              Device device) const;

 private:
  enum class Goal : std::uint8_t { given, recommended, largest };

  std::int64_t choose(const Run& run, const TrainingFlags& flags, const BatchJob& job,
                      Device device) const;

  Goal goal_ = Goal::given;
};

}  // namespace reel::apps
