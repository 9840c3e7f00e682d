// Transfer learning for images. A model that is made nn::with_head() takes features in place of
// images, so its head trains without the backbone running again.
#pragma once

#include "reel/train/supervised.h"

namespace reel {

/// The rows, with Model::features in place of their images. They are kept in memory. Every rank
/// calls it, and the first one's model computes them.
std::shared_ptr<const Dataset> features_of(const nn::Model& model,
                                           const std::shared_ptr<const Dataset>& rows,
                                           const Ranks& ranks = {}, bool show_progress = false);

/// For the whole of a pretrained model: a low rate, and batch norm's statistics stay as they are.
Recipe fine_tuning_recipe(std::string_view description, const TrainingData& data);

/// `recipe` with a frozen backbone, and the settings that train a head from zeros on the features.
Recipe head_recipe(Recipe recipe, const Dataset& features);

/// Trains only the head, from zeros, as head_recipe would: a linear probe.
void fit_head(nn::Model& model, const Recipe& recipe, const Dataset& features);

/// The accuracy that such a head has on rows of these that it was not trained on.
double held_out_accuracy(nn::Model& model, const Recipe& recipe, const Dataset& features);

}  // namespace reel
