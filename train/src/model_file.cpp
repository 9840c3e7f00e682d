#include "reel/train/model_file.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "reel/io/json.h"
#include "reel/io/shell.h"
#include "reel/io/text.h"
#include "reel/train/foreign_weights.h"
#include "reel/train/model_format.h"

namespace reel {
namespace model_format {
namespace {

using nlohmann::json;

constexpr std::int64_t format_version = 2;
constexpr const char* version_key = "reel_format_version";

// Metadata holds only strings, so other values are stored as JSON.
template <class Read>
auto json_field(const Metadata& metadata, const std::string& key, const Read& read) {
  return read_json(text_field(metadata, key),
                   fmt::format("damaged model file: its metadata '{}'", key), read);
}

template <class T>
T as(const json& value) {
  return value.get<T>();
}

Shape shape_from(const json& sizes) {
  Shape shape;
  for (const json& size : sizes.get_ref<const json::array_t&>()) {
    shape.push_back(whole_number(size));
  }
  return shape;
}

template <class T>
bool holds_nan(const Tensor& tensor) {
  return tensor.dtype() == dtype_of<T>() &&
         std::ranges::any_of(std::span(tensor.data<T>(), tensor.numel()),
                             [](T value) { return std::isnan(value); });
}

void expect_one_model(const Metadata& metadata) {
  if (!metadata.contains(ensemble_version_key)) return;
  fail("the file holds an ensemble, not one model; use load_ensemble, or a member's own file");
}

DType dtype_of_weights(const Weights& weights) {
  const auto is_double = [](const auto& entry) { return entry.second.dtype() == DType::float64; };
  return std::ranges::any_of(weights, is_double) ? DType::float64 : DType::float32;
}

}  // namespace

void expect_numbers(const Weights& weights) {
  for (const auto& [name, tensor] : weights) {
    if (holds_nan<float>(tensor) || holds_nan<double>(tensor)) {
      fail("damaged weights: '{}' holds NaN", name);
    }
  }
}

const std::string& text_field(const Metadata& metadata, const std::string& key) {
  const auto found = metadata.find(key);
  if (found == metadata.end()) fail("damaged model file: its metadata lacks '{}'", key);
  return found->second;
}

std::int64_t integer_field(const Metadata& metadata, const std::string& key) {
  return json_field(metadata, key, whole_number);
}

void expect_model_version(const Metadata& metadata) {
  expect_version("the model file", integer_field(metadata, version_key), format_version);
}

Metadata metadata_of(const ModelInfo& info) {
  const Shape& input = info.description.input;
  // Version 2 has preprocessing that an earlier reader would pass over.
  const bool is_plain =
      std::ranges::none_of(std::array{"range", "seen", "loss_kind", "tokenizer", "resize", "masks"},
                           [&](const char* key) { return info.preprocessing.contains(key); });
  Metadata metadata{{"format", "pt"},
                    {version_key, std::to_string(is_plain ? 1 : format_version)},
                    {"description", info.description.text},
                    {"input_shape", json(std::vector(input.begin(), input.end())).dump()},
                    {"classes", std::to_string(info.description.classes)}};
  try {
    metadata["preprocessing"] = json(info.preprocessing).dump();
    if (!info.class_names.empty()) metadata["class_names"] = json(info.class_names).dump();
    if (!info.plugins.empty()) {
      metadata["plugins"] = json(info.plugins).dump(-1, ' ', false, json::error_handler_t::replace);
    }
  } catch (const json::type_error&) {
    fail("class names and preprocessing must be UTF-8 text to be saved");
  }
  return metadata;
}

ModelInfo info_from(const Metadata& metadata) {
  if (!metadata.contains(version_key)) {
    fail("the file holds weights but no model description; train from it with --model and --init");
  }
  expect_model_version(metadata);
  ModelInfo info{
      {text_field(metadata, "description"), json_field(metadata, "input_shape", shape_from),
       integer_field(metadata, "classes")},
      json_field(metadata, "preprocessing", as<Metadata>)};
  if (metadata.contains("class_names")) {
    info.class_names = json_field(metadata, "class_names", as<std::vector<std::string>>);
  }
  if (metadata.contains("plugins")) info.plugins = json_field(metadata, "plugins", as<Metadata>);
  return info;
}

void expect_plugins(const ModelInfo& info, const nn::Vocabulary& words) {
  for (const auto& [type, plugin] : info.plugins) {
    if (words.contains(type)) continue;
    const std::string name = std::filesystem::path(plugin).filename();
    fail("its layer type {} is a plugin's, and a model loads no code by itself; pass --plugin {}",
         quote(type), shell_word(shortened(name, 100)));
  }
}

nn::Model model_with(const Weights& weights,
                     const std::function<nn::Model(nn::ModelOptions)>& make_model, Device device) {
  expect_numbers(weights);
  const auto load_on = [&](Device where) {
    nn::Model model =
        make_model({.dtype = dtype_of_weights(weights), .device = where, .initialize = false});
    model.load_state_dict(weights);
    model.eval();
    return model;
  };
  load_on(device.dry_run());  // a description that belies the weights is refused at no cost
  return load_on(device);
}

}  // namespace model_format

using namespace model_format;

void save_model(const std::filesystem::path& path, const nn::Model& model, const ModelInfo& info) {
  save_safetensors(path, {model.state_dict(), naming(path, [&] { return metadata_of(info); })});
}

SavedModel load_model(const std::filesystem::path& path, Device device,
                      const nn::Vocabulary& words) {
  const TensorFile file = load_safetensors(path);
  return naming(path, [&] {
    expect_one_model(file.metadata);
    const ModelInfo info = info_from(file.metadata);
    expect_plugins(info, words);
    const auto build = [&](nn::ModelOptions options) {
      return nn::build_model(info.description, options, words);
    };
    return SavedModel{model_with(file.tensors, build, device), info};
  });
}

std::optional<ModelInfo> load_model_info(const std::filesystem::path& path) {
  const Metadata metadata = load_safetensors_metadata(weight_files(path).front());
  if (!metadata.contains(version_key)) return std::nullopt;
  return naming(path, [&] { return info_from(metadata); });
}

DataSchema schema_of(const std::optional<ModelInfo>& info) {
  return info ? DataSchema{info->description.input, info->preprocessing, info->class_names}
              : DataSchema();
}

nn::LoadReport load_weights(const std::filesystem::path& path, nn::Model& model,
                            const nn::LoadOptions& options) {
  const TensorFile file = load_weight_files(path);
  return naming(path, [&] {
    expect_one_model(file.metadata);
    if (file.metadata.contains(version_key)) expect_model_version(file.metadata);
    expect_numbers(file.tensors);
    return model.load_state_dict(
        options.renames.empty() ? unwrapped(file.tensors, model.state_dict()) : file.tensors,
        options);
  });
}

}  // namespace reel
