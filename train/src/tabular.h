#pragma once

#include <string_view>

#include "reel/data/training_data.h"
#include "reel/train/recipe.h"

namespace reel {

/// Whether it is `tabular`, with a configuration or without.
bool is_tabular(std::string_view description);

/// Sizes the network and its training by the data, wherever the description's configuration is
/// silent, and takes the statistics that the network keeps.
Recipe tabular_recipe(std::string_view description, const TrainingData& data);

}  // namespace reel
