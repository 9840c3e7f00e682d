#include <cstring>

#include "reel/data/open_text.h"
#include "reel/io/text.h"

#include "pretrained/families.h"

namespace reel::pretrained {
namespace {

using model_format::Weights;

// Fine-tuning starts with rows of this length, since a model's whole context is slow.
constexpr std::int64_t usual_context = 256;

Family family_of(const Json& type) {
  if (type == "gpt2") {
    return {{"GPT2LMHeadModel", "GPT2Model"},
            Json::parse(R"({"vocab_size": 50257, "n_positions": 1024, "n_embd": 768, "n_layer": 12,
              "n_head": 12, "n_inner": null, "activation_function": null, "resid_pdrop": 0.1,
              "embd_pdrop": 0.1, "attn_pdrop": 0.1, "layer_norm_epsilon": null,
              "scale_attn_weights": null, "scale_attn_by_inverse_layer_idx": null,
              "tie_word_embeddings": null, "gradient_checkpointing": null})"),
            {{"n_special", 0}}};
  }
  if (type == "llama") {
    return {{"LlamaForCausalLM", "LLaMAForCausalLM", "LlamaModel"},
            Json::parse(R"({"vocab_size": 32000, "hidden_size": 4096, "intermediate_size": 11008,
              "num_hidden_layers": 32, "num_attention_heads": 32, "num_key_value_heads": null,
              "head_dim": null, "rms_norm_eps": null, "attention_bias": null, "mlp_bias": null,
              "attention_dropout": null, "pad_token_id": null, "rope_theta": null,
              "rope_type": null, "factor": null, "low_freq_factor": null, "high_freq_factor": null,
              "original_max_position_embeddings": null, "max_position_embeddings": 2048,
              "tie_word_embeddings": null, "gradient_checkpointing": null})"),
            {{"hidden_act", "silu"}, {"partial_rotary_factor", 1}}};
  }
  fail("reel does not implement the model_type {}; it has gpt2, llama, vit, dinov2 and resnet",
       shortened(type.dump(), 61));
}

// Its members go beside the other settings.
void flatten_rope(Json& config) {
  for (const char* key : {"rope_scaling", "rope_parameters"}) {
    if (!config.value(key, Json()).is_object()) continue;
    const Json rope = std::exchange(config[key], nullptr);
    for (const auto& [name, value] : rope.items())
      config[name == "type" ? "rope_type" : name] = value;
  }
  const Json kind = config.value("rope_type", Json());
  if (!kind.is_null() && kind != "default" && kind != "linear" && kind != "llama3") {
    fail("reel does not implement the rope_scaling {}", shortened(kind.dump(), 61));
  }
}

bool have_same_bytes(const Tensor& a, const Tensor& b) {
  return a.shape() == b.shape() && a.dtype() == b.dtype() &&
         std::memcmp(a.raw_data(), b.raw_data(), a.numel() * size_of(a.dtype())) == 0;
}

}  // namespace

ModelInfo language_model_info(Json config) {
  const Json type = config.at("model_type");
  const Family family = family_of(type);
  flatten_rope(config);
  Json settings = settings_from(config, family);
  const char* length = type == "gpt2" ? "n_positions" : "max_position_embeddings";
  const std::int64_t context = whole_number(settings.at(length));
  if (context < 1) fail("'{}' must be at least 1, got {}", length, context);
  settings.erase("max_position_embeddings");  // rotary positions have no end

  ModelInfo info{{fmt::format("{} {}", type.get<std::string>(), settings.dump()),
                  {std::min(context, usual_context)},
                  whole_number(settings.at("vocab_size"))},
                 {{text::context_key, std::to_string(context)}, {pretrained_key, type}}};
  if (const Json ends = config.value("eos_token_id", Json()); !ends.is_null()) {
    info.preprocessing[text::end_tokens_key] = ends.dump();
    text::end_tokens(info.preprocessing);
  }
  return info;
}

// Files may lack the base model's scope, and may hold causal masks, rotary frequencies and a tied
// head, which the model makes by itself.
Weights language_model_weights(const Weights& given, const nn::Model& model) {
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

}  // namespace reel::pretrained
