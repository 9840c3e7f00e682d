#include "reel/train/model_file.h"

#include <algorithm>
#include <cmath>
#include <span>

#include <nlohmann/json.hpp>

#include "reel/core/fail.h"
#include "reel/data/safetensors.h"

namespace reel {
namespace {

using nlohmann::json;
using Metadata = std::map<std::string, std::string>;

constexpr std::int64_t format_version = 1;
constexpr const char* version_key = "reel_format_version";

const std::string& text_field(const Metadata& metadata, const std::string& key) {
  const auto found = metadata.find(key);
  if (found == metadata.end()) fail("damaged model file: its metadata lacks '{}'", key);
  return found->second;
}

// Metadata holds only strings, so other values are stored as JSON.
template <class T>
T json_field(const Metadata& metadata, const std::string& key) {
  const json value = json::parse(text_field(metadata, key), nullptr, false);
  try {
    // Reading alone would turn 1.5 into 1.
    if (T result = value.get<T>(); json(result) == value) return result;
  } catch (const json::type_error&) {  // NOLINT(bugprone-empty-catch): reported below
  }
  fail("damaged model file: its metadata has '{}' = '{:.60}'", key, text_field(metadata, key));
}

void expect_known_version(const Metadata& metadata) {
  const auto version = json_field<std::int64_t>(metadata, version_key);
  if (version < 1) fail("damaged model file: its format version is {}", version);
  if (version > format_version) {
    fail("the model file has format version {}, which is newer than this reel's {}; update reel",
         version, format_version);
  }
}

template <class T>
bool holds_nan(const Tensor& tensor) {
  return tensor.dtype() == dtype_of<T>() &&
         std::ranges::any_of(std::span(tensor.data<T>(), tensor.numel()),
                             [](T value) { return std::isnan(value); });
}

void expect_numbers(const TensorFile& file) {
  for (const auto& [name, tensor] : file.tensors) {
    if (holds_nan<float>(tensor) || holds_nan<double>(tensor)) {
      fail("damaged weights: '{}' holds NaN", name);
    }
  }
}

ModelInfo info_from(const Metadata& metadata) {
  if (!metadata.contains(version_key)) {
    fail("the file holds weights but no model description; train from it with --model and --init");
  }
  expect_known_version(metadata);
  return {{text_field(metadata, "description"),
           Shape(json_field<std::vector<std::int64_t>>(metadata, "input_shape")),
           json_field<std::int64_t>(metadata, "classes")},
          json_field<Metadata>(metadata, "preprocessing"),
          metadata.contains("class_names")
              ? json_field<std::vector<std::string>>(metadata, "class_names")
              : std::vector<std::string>()};
}

DType weight_dtype(const TensorFile& file) {
  const auto is_double = [](const auto& entry) { return entry.second.dtype() == DType::float64; };
  return std::ranges::any_of(file.tensors, is_double) ? DType::float64 : DType::float32;
}

// Puts the file's name in front of what `work` has to complain of.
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

}  // namespace

void save_model(const std::filesystem::path& path, const nn::Model& model, const ModelInfo& info) {
  const Shape& input = info.description.input;
  Metadata metadata{{"format", "pt"},
                    {version_key, std::to_string(format_version)},
                    {"description", info.description.text},
                    {"input_shape", json(std::vector(input.begin(), input.end())).dump()},
                    {"classes", std::to_string(info.description.classes)}};
  try {
    metadata["preprocessing"] = json(info.preprocessing).dump();
    if (!info.class_names.empty()) metadata["class_names"] = json(info.class_names).dump();
  } catch (const json::type_error&) {
    fail("cannot write {}: class names and preprocessing must be UTF-8 text", path.string());
  }
  save_safetensors(path, {model.state_dict(), metadata});
}

SavedModel load_model(const std::filesystem::path& path, Device device,
                      const nn::Vocabulary& words) {
  const TensorFile file = load_safetensors(path);
  return naming(path, [&] {
    const ModelInfo info = info_from(file.metadata);
    expect_numbers(file);
    const auto load_on = [&](Device where) {
      nn::Model model =
          nn::build_model(info.description, {.dtype = weight_dtype(file), .device = where}, words);
      model.load_state_dict(file.tensors);
      model.eval();
      return model;
    };
    load_on(device.dry_run());  // a description that belies the weights is refused at no cost
    return SavedModel{load_on(device), info};
  });
}

void load_weights(const std::filesystem::path& path, nn::Model& model) {
  const TensorFile file = load_safetensors(path);
  naming(path, [&] {
    if (file.metadata.contains(version_key)) expect_known_version(file.metadata);
    expect_numbers(file);
    model.load_state_dict(file.tensors);
  });
}

}  // namespace reel
