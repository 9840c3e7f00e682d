// Model files: safetensors whose metadata says how to build the model and how to feed it.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reel/data/open.h"
#include "reel/nn/description.h"

namespace reel {

/// All that a model file holds beside the weights.
struct ModelInfo {
  nn::Description description;
  /// How raw data becomes the model's input, such as {"planes", "full"}.
  std::map<std::string, std::string> preprocessing;
  std::vector<std::string> class_names;
  /// The layer types that came from plugins, each with its plugin's file name. It serves only to
  /// tell the user what to load: a model file never loads code.
  std::map<std::string, std::string> plugins = {};
};

/// What load_model gives.
struct SavedModel {
  nn::Model model;
  ModelInfo info;
};

/// Replaces the file atomically. Its bytes depend on the weights and `info` alone.
void save_model(const std::filesystem::path& path, const nn::Model& model, const ModelInfo& info);

/// Builds the model again, in evaluation mode. A damaged or newer file is refused by name.
SavedModel load_model(const std::filesystem::path& path, Device device = {},
                      const nn::Vocabulary& words = nn::standard_words());

/// Reads only the header. Weights from elsewhere have no such information.
std::optional<ModelInfo> load_model_info(const std::filesystem::path& path);
/// The part of it that DataOptions::init takes.
DataSchema schema_of(const std::optional<ModelInfo>& info);

/// Copies in the weights of a model file, or of a PyTorch state_dict saved as safetensors: in one
/// file, or in shards by their index or folder. Without renames, a wrapper's scope is taken off.
nn::LoadReport load_weights(const std::filesystem::path& path, nn::Model& model,
                            const nn::LoadOptions& options = {});

}  // namespace reel
