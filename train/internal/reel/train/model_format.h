// What the files of models, of ensembles and of their members share.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include "reel/core/fail.h"
#include "reel/io/format_version.h"
#include "reel/io/safetensors.h"
#include "reel/train/model_file.h"

namespace reel::model_format {

using Metadata = std::map<std::string, std::string>;
using Weights = std::map<std::string, Tensor>;

/// Only an ensemble's file has it.
inline constexpr const char* ensemble_version_key = "reel_ensemble_version";

Metadata metadata_of(const ModelInfo& info);
ModelInfo info_from(const Metadata& metadata);
/// Fails, with the flag to pass, if `words` lack a layer type that the model had from a plugin.
void expect_plugins(const ModelInfo& info, const nn::Vocabulary& words);

// A field that is missing or malformed is an error.
const std::string& text_field(const Metadata& metadata, const std::string& key);
std::int64_t integer_field(const Metadata& metadata, const std::string& key);
/// Ensembles and members have this version beside their own.
void expect_model_version(const Metadata& metadata);

/// Fails if one is NaN.
void expect_numbers(const Weights& weights);

/// A model in evaluation mode, with weights that have been checked.
nn::Model model_with(const Weights& weights,
                     const std::function<nn::Model(nn::ModelOptions)>& make_model, Device device);

/// Puts the file's name in front of what `work` has to complain of.
template <class Work>
auto naming(const std::filesystem::path& path, const Work& work) {
  try {
    return work();
  } catch (const OutOfMemory&) {
    throw;
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  }
}

}  // namespace reel::model_format
