#pragma once

#include <functional>

#include "reel/train/named_models.h"

namespace reel {

struct NamedRecipe {
  NamedModel model;
  std::function<Recipe(const TrainingData&)> recipe;
};
std::vector<NamedRecipe> language_models();

/// The settings for a description that is trained on text, from random weights or pretrained ones.
Recipe language_recipe(std::string_view description, const TrainingData& data);

/// Whether it is one of the architectures gpt2 and llama, whose every layer is known to be causal.
bool is_decoder(std::string_view description);

}  // namespace reel
