// Models by name, each with the settings that train it, and the choice of one for given data.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "reel/data/open.h"
#include "reel/nn/description.h"
#include "reel/train/recipe.h"

namespace reel {

/// A model that recipe_for knows by name.
struct NamedModel {
  std::string name;
  /// A few words for people.
  std::string summary;
  /// The data that it was designed for. Other data changes its input and its last layer.
  Shape input;
  std::int64_t classes = 0;
  /// With Task::language, `input` is its context and `classes` its vocabulary.
  Task task = Task::classification;
};

/// Those for images, tables and text, and those that are registered; chess has its own.
std::vector<NamedModel> named_models();

/// For recipe_for and --model. `recipe` gives at least a description, which may use registered
/// layer types and architectures. A name that is taken is an error.
void register_model(const NamedModel& model, std::function<Recipe(const TrainingData&)> recipe);

/// Whether the model is one for text: by its name, its architecture, or an embedding at its start.
bool is_language_model(std::string_view name_or_description);

/// The name of the model that suits the kind and size of the data.
std::string default_model(const TrainingData& data);

/// The model that can take the weights of one with this description: a name, if that gives the
/// same network for the data and so brings its settings, or else the description.
std::string model_like(const std::string& description, const TrainingData& data);

/// A named model, adapted to the data, or a description with default settings. Small data gets
/// more epochs. If the model starts with a linear layer, the recipe's input is flat: pass it to
/// reshape_samples.
Recipe recipe_for(std::string_view name_or_description, const TrainingData& data,
                  const nn::Vocabulary& words = nn::standard_words());

/// Stands for endless random data, and so has no data sets. What is left out is the named model's.
/// For a description, the classes are its outputs, and `classes` in it stands for 10.
TrainingData fake_data(std::string_view name_or_description, Shape input = {},
                       std::int64_t classes = 0,
                       const nn::Vocabulary& words = nn::standard_words());

}  // namespace reel
