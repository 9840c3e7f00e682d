// What the jobs of all runs that call fit have in common.
#pragma once

#include <cstdint>
#include <functional>

#include "reel/train/batch_search.h"

namespace reel {

/// Both functions make a model on the device, and get the run's options with the sizes put in.
struct FitJob {
  FitOptions options;
  /// Of the training data; 0 for endless data.
  std::int64_t rows = 0;
  std::function<void(Device, const FitOptions&)> rehearse;
  /// Fits at a learning rate of 0, so that no size diverges, on so many of the rows.
  std::function<FitResult(Device, const FitOptions&, std::int64_t rows)> fit;
};

BatchJob batch_job(const FitJob& job);

/// rehearse_fit for what make_model and train would do.
void rehearse(const Recipe& recipe, const TrainingData& data, Device device,
              const nn::Vocabulary& words);

}  // namespace reel
