// Measures of a model on a data set, in evaluation mode; the model and its mode stay as they are.
// Each is the whole data set's, whatever the batch size, and the host waits for the device only
// once. On a dry-run device they take the same memory and give zeros.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "reel/data/dataset.h"
#include "reel/distributed/parallel_options.h"
#include "reel/nn/model.h"
#include "reel/train/loss.h"

namespace reel {

/// Measures of a model by name, such as "test_loss".
using Scores = std::map<std::string, double>;

/// The loss alone.
double mean_loss(const nn::Model& model, const Loss& loss, const Dataset& data,
                 std::int64_t batch_size = 64);

/// How evaluate() goes through the data.
struct EvaluateOptions {
  std::int64_t batch_size = 64;
  /// False for regression, which has no accuracy.
  bool classification = true;
  /// What the data is called in the scores' names: "validation" gives "validation_loss".
  std::string split = "test";
  /// The ranks, which must have the same model and data, share each batch. All get the same scores.
  ParallelOptions parallel = {};
  /// On a GPU, batches run as one CUDA graph if the model and the loss are known to be replayable.
  bool replay = true;
};

/// Gives "test_loss" and, for classification, "test_accuracy". The predicted class is the largest
/// logit's, or with a single logit, whether that is above 0. Targets are class indices [N], or
/// probabilities in the shape of the logits. Of several outputs and targets, the first count.
Scores evaluate(const nn::Model& model, const Loss& loss, const Dataset& data,
                const EvaluateOptions& options = {});

}  // namespace reel
