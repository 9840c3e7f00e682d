#include "reel/train/pretrained.h"

#include <cstring>

#include "reel/core/context.h"
#include "reel/data/model_files.h"
#include "reel/data/open_text.h"
#include "reel/data/tokenizer.h"
#include "reel/io/json.h"
#include "reel/train/foreign_weights.h"
#include "reel/train/model_format.h"

namespace reel {
namespace {

namespace fs = std::filesystem;
using model_format::naming;
using model_format::Weights;

bool have_same_bytes(const Tensor& a, const Tensor& b) {
  return a.shape() == b.shape() && a.dtype() == b.dtype() &&
         std::memcmp(a.raw_data(), b.raw_data(), a.numel() * size_of(a.dtype())) == 0;
}

// Files may lack the base model's scope, and may hold causal masks, rotary frequencies and a tied
// head, which the model makes by itself.
Weights as_the_model_names_them(const Weights& given, const nn::Model& model) {
  const std::string tokens = model.named_parameters().front().name;
  const std::string base = tokens.substr(0, tokens.find('.') + 1);
  const std::string head = "lm_head.weight";
  Weights weights;
  for (const auto& [name, tensor] : given) {
    if (name.ends_with(".attn.bias") || name.ends_with(".attn.masked_bias") ||
        name.ends_with("rotary_emb.inv_freq")) {
      continue;
    }
    weights[name == head || name.starts_with(base) ? name : base + name] = tensor;
  }
  if (weights.contains(head) && !model.state_dict().contains(head)) {
    const Tensor tied = weights.extract(head).mapped();
    if (!have_same_bytes(weights.try_emplace(tokens, tied).first->second, tied)) {
      fail("tie_word_embeddings is set, but {} differs from {}", head, tokens);
    }
  }
  return weights;
}

}  // namespace

fs::path fetch_pretrained(const std::string& source, bool show_progress) {
  ModelFiles files(source, show_progress);
  const fs::path config = files.get("config.json");
  naming(source, [&] { read_pretrained_config(read_json_file(config)); });
  files.get("tokenizer.json");
  files.find("generation_config.json");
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

void load_pretrained_weights(const fs::path& folder, nn::Model& model) {
  const Context unlimited({.threads = Context::current().threads()});  // they only pass through
  const Weights given = load_weight_files(folder).tensors;
  naming(folder, [&] {
    model_format::expect_numbers(given);
    model.load_state_dict(as_the_model_names_them(given, model));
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
