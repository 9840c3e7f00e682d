#include "reel/train/pretrained.h"

#include "reel/core/context.h"
#include "reel/data/model_files.h"
#include "reel/data/open_text.h"
#include "reel/data/tokenizer.h"
#include "reel/kernels/tensors.h"
#include "reel/nn/output_plan.h"
#include "reel/train/foreign_weights.h"

#include "pretrained/families.h"
#include "vision/head.h"

namespace reel {
namespace {

namespace fs = std::filesystem;
using model_format::naming;
using model_format::Weights;

using pretrained::Json;

constexpr const char* processor_name = "preprocessor_config.json";

ModelInfo info_from_config(std::string_view json, const Json& processor) {
  if (json.size() > 1 << 22) fail("config.json: it may have 4 MiB");
  ModelInfo info = read_json(json, "config.json", [&](const Json& config) {
    return pretrained::is_for_images(config) ? pretrained::image_model_info(config, processor)
                                             : pretrained::language_model_info(config);
  });
  plan_output(info.description, nn::standard_words());
  return info;
}

bool takes_images(const ModelInfo& info) { return info.description.input.size() == 3; }

// timm keeps the preprocessing in config.json.
bool needs_processor(const ModelInfo& info, const std::string& config) {
  return takes_images(info) && !parse_json(config).contains("pretrained_cfg");
}

Weights as_the_model_names_them(const Weights& given, const nn::Model& model) {
  return model.has_features() ? pretrained::image_model_weights(given, model)
                              : pretrained::language_model_weights(given, model);
}

}  // namespace

ModelInfo read_pretrained_config(std::string_view json) { return info_from_config(json, {}); }

bool is_pretrained_source(const fs::path& source) {
  return ModelFiles::is_on_hub(source.native()) || fs::exists(source / "config.json");
}

fs::path fetch_pretrained(const std::string& source, bool show_progress) {
  ModelFiles files(source, show_progress);
  const fs::path config = files.get("config.json");
  const std::string text = read_json_file(config);
  const ModelInfo info = naming(source, [&] { return read_pretrained_config(text); });
  if (needs_processor(info, text)) files.get(processor_name);
  if (!takes_images(info)) {
    files.get("tokenizer.json");
    files.find("generation_config.json");
  }
  if (files.find("model.safetensors")) return config.parent_path();
  const std::optional<fs::path> index = files.find("model.safetensors.index.json");
  for (const fs::path& shard : weight_files(index.value_or("model.safetensors"))) {
    files.get(shard.filename());
  }
  return config.parent_path();
}

ModelInfo pretrained_info(const fs::path& folder) {
  const std::string config = read_json_file(folder / "config.json");
  ModelInfo info = naming(folder, [&] { return read_pretrained_config(config); });
  if (needs_processor(info, config)) {
    const fs::path file = folder / processor_name;
    const Json processor =
        read_json(read_json_file(file), file.string(), [](const Json& all) { return all; });
    return naming(folder, [&] { return info_from_config(config, processor); });
  }
  if (takes_images(info)) return info;
  const Tokenizer tokenizer = Tokenizer::load(folder / "tokenizer.json");
  if (tokenizer.size() > info.description.classes) {
    fail("{}: its tokenizer has {} tokens, but vocab_size is {}", folder.string(), tokenizer.size(),
         info.description.classes);
  }
  info.preprocessing[text::tokenizer_key] = tokenizer.json();
  if (const fs::path file = folder / "generation_config.json"; fs::exists(file)) {
    read_json(read_json_file(file), file.string(), [&](const nlohmann::json& settings) {
      const nlohmann::json ends = settings.value("eos_token_id", nlohmann::json());
      if (!ends.is_null()) info.preprocessing[text::end_tokens_key] = ends.dump();
      text::end_tokens(info.preprocessing);
    });
  }
  return info;
}

void load_pretrained_weights(const fs::path& folder, nn::Model& model, bool new_head) {
  const Context unlimited({.threads = Context::current().threads()});  // they only pass through
  const Weights given = load_weight_files(folder).tensors;
  naming(folder, [&] {
    model_format::expect_numbers(given);
    Weights weights = as_the_model_names_them(given, model);
    for (const auto& [name, parameter] : model.named_parameters()) {
      if (!new_head || !scope_path::is_within(name, head_of(model))) continue;
      weights[name] = zeros(parameter.value().shape());
    }
    model.load_state_dict(weights);
  });
}

SavedModel load_pretrained(const std::string& source, Device device, bool show_progress) {
  const fs::path folder = fetch_pretrained(source, show_progress);
  const ModelInfo info = pretrained_info(folder);
  const Weights given = load_weight_files(folder).tensors;
  const auto build = [&](nn::ModelOptions options) {
    options.dtype = DType::float32;
    return nn::build_model(info.description, options);
  };
  return naming(folder, [&] {
    const Weights weights = as_the_model_names_them(given, build({.device = device.dry_run()}));
    return SavedModel{model_format::model_with(weights, build, device), info};
  });
}

}  // namespace reel
