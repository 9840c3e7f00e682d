// What is particular to pretrained models of text, and to those of images.
#pragma once

#include <set>

#include "reel/io/json.h"
#include "reel/train/model_format.h"

namespace reel::pretrained {

using Json = nlohmann::json;

struct Family {
  std::set<std::string> classes;
  /// The architecture's settings, with the defaults of transformers. Null ones may be left out.
  Json settings;
  /// Those of which reel implements one value.
  Json fixed;
};

/// The family's settings as `config` has them. Each of its keys goes there, is checked, or is known
/// to change nothing; any other is refused.
Json settings_from(const Json& config, Family family);

bool is_for_images(const Json& config);
/// `processor` is the preprocessor_config.json of transformers, or null.
ModelInfo image_model_info(const Json& config, const Json& processor);
/// Under the names that the model has for them.
model_format::Weights image_model_weights(const model_format::Weights& given,
                                          const nn::Model& model);

ModelInfo language_model_info(Json config);
model_format::Weights language_model_weights(const model_format::Weights& given,
                                             const nn::Model& model);

}  // namespace reel::pretrained
