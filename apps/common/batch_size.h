// The batch size of a command that trains: given, searched for, or kept from a checkpoint.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "reel/train/batch_search.h"

#include "common/run.h"
#include "common/training_flags.h"

namespace reel::apps {

class AutoBatchSize {
 public:
  /// Lets --batch-size among `flags` take "auto" and "largest".
  void extend(std::vector<Flag>& flags);

  /// Turns the size that this process found into the run's. For processes that train together.
  using Agreement = std::function<std::int64_t(std::int64_t own)>;

  /// Finds the size if it is open, and puts it into the recipe and into the flags, for config.toml.
  /// Fails, with the sizes that would do, if the job does not fit.
  void settle(const Run& run, TrainingFlags& flags, Recipe& recipe, const BatchJob& job,
              Device device, const Agreement& agree = std::identity()) const;

 private:
  enum class Goal : std::uint8_t { given, recommended, largest };

  std::int64_t choose(const Run& run, const TrainingFlags& flags, const BatchJob& job,
                      Device device, const Agreement& agree) const;

  Goal goal_ = Goal::given;
};

}  // namespace reel::apps
