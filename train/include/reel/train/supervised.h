// From a recipe and opened data to a trained model and its file: what reel-train does.
#pragma once

#include <cstdint>

#include "reel/data/open.h"
#include "reel/train/job.h"
#include "reel/train/model_file.h"
#include "reel/train/recipe.h"

namespace reel {

/// For Recipe::class_weights, as scikit-learn's "balanced": all classes then weigh the same.
std::vector<double> balanced_class_weights(const TrainingData& data);

/// The recipe's model. It is an error if its outputs, the loss and the targets do not go together.
nn::Model make_model(const Recipe& recipe, const TrainingData& data, nn::ModelOptions options = {},
                     const nn::Vocabulary& words = nn::standard_words());

/// What make_model and train do.
TrainingJob training_job(const Recipe& recipe, const TrainingData& data,
                         const nn::Vocabulary& words = nn::standard_words());

/// Fits the model, and evaluates it on the validation and test sets. Only the first of these may
/// choose: data that has a test set alone gives up training rows for one, if it is needed. For bce
/// and mse, classes become one-hot targets, or 0 and 1 for a single output.
FitResult train(nn::Model& model, const Recipe& recipe, const TrainingData& data);

/// The memory that make_model and train would take on `device`, from a dry run.
std::int64_t peak_bytes(const Recipe& recipe, const TrainingData& data, Device device,
                        const nn::Vocabulary& words = nn::standard_words());

/// For save_model, so that predict can treat new data alike.
ModelInfo model_info(const Recipe& recipe, const TrainingData& data);

}  // namespace reel
