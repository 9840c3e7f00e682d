// GPT-2, Llama, ViT, DINOv2 and ResNet, as Hugging Face's transformers and timm save them.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "reel/train/model_file.h"

namespace reel {

/// Whether it is a name on the hub, or a folder with a config.json.
bool is_pretrained_source(const std::filesystem::path& source);

/// The folder with all the files of `source`, which is as for ModelFiles. A model that reel cannot
/// run is refused before its weights are downloaded.
std::filesystem::path fetch_pretrained(const std::string& source, bool show_progress = false);

/// From the text of a config.json: all but the tokenizer, or what transformers'
/// preprocessor_config.json has. An architecture or a setting that reel
/// does not implement is refused by name.
ModelInfo read_pretrained_config(std::string_view json);
/// The same from a folder, with those.
ModelInfo pretrained_info(const std::filesystem::path& folder);

/// Copies the folder's weights into a model that was built from pretrained_info. With `new_head`
/// it may have other classes, and its head becomes zeros.
void load_pretrained_weights(const std::filesystem::path& folder, nn::Model& model,
                             bool new_head = false);

/// All three. The model is float32, and in evaluation mode.
SavedModel load_pretrained(const std::string& source, Device device = {},
                           bool show_progress = false);

}  // namespace reel
