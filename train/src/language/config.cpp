// config.json becomes a description. Each of its keys goes there, is checked, or is known to change
// nothing; any other is refused.
#include <algorithm>
#include <set>

#include "reel/data/open_text.h"
#include "reel/io/json.h"
#include "reel/io/text.h"
#include "reel/nn/output_plan.h"
#include "reel/train/pretrained.h"

namespace reel {
namespace {

using Json = nlohmann::json;

// Fine-tuning starts with rows of this length, since a model's whole context is slow.
constexpr std::int64_t usual_context = 256;

struct Family {
  std::set<std::string> classes;
  /// The architecture's settings, with the defaults of transformers. Null ones may be left out.
  Json settings;
  /// Those of which reel implements one value.
  Json fixed;
  const char* context;
};

Family family_of(const Json& type) {
  if (type == "gpt2") {
    return {{"GPT2LMHeadModel", "GPT2Model"},
            Json::parse(R"({"vocab_size": 50257, "n_positions": 1024, "n_embd": 768, "n_layer": 12,
              "n_head": 12, "n_inner": null, "activation_function": null, "resid_pdrop": 0.1,
              "embd_pdrop": 0.1, "attn_pdrop": 0.1, "layer_norm_epsilon": null,
              "scale_attn_weights": null, "scale_attn_by_inverse_layer_idx": null,
              "tie_word_embeddings": null, "gradient_checkpointing": null})"),
            {{"n_special", 0}},
            "n_positions"};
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
            {{"hidden_act", "silu"}, {"partial_rotary_factor", 1}},
            "max_position_embeddings"};
  }
  fail("reel does not implement the model_type {}; it has gpt2 and llama",
       shortened(type.dump(), 61));
}

// Notes, defaults of other heads and of generate(), and choices that leave a float32 result alone.
bool changes_nothing(const std::string& key, const Json& value) {
  static const std::set<std::string> known{"architectures",
                                           "model_type",
                                           "dtype",
                                           "torch_dtype",
                                           "use_cache",
                                           "initializer_range",
                                           "n_ctx",
                                           "pretraining_tp",
                                           "reorder_and_upcast_attn",
                                           "is_llama_config",
                                           "is_decoder",
                                           "id2label",
                                           "label2id",
                                           "num_labels",
                                           "problem_type",
                                           "task_specific_params",
                                           "tokenizer_class",
                                           "transformers.js_config",
                                           "return_dict",
                                           "predict_special_tokens",
                                           "chunk_size_feed_forward",
                                           "max_sequence_length",
                                           "max_length",
                                           "min_length",
                                           "do_sample",
                                           "temperature",
                                           "top_k",
                                           "top_p",
                                           "num_beams",
                                           "unsloth_fixed"};
  const bool is_off = value.is_null() || value == false || (value.is_structured() && value.empty());
  return is_off || known.contains(key) || key.starts_with('_') || key.starts_with("summary_") ||
         key.starts_with("output_") || key.ends_with("_version") || key.ends_with("_token_id");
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

ModelInfo info_from_config(Json config) {
  const Json type = config.at("model_type");
  Family family = family_of(type);
  for (const std::string name : config.value("architectures", Json())) {
    if (!family.classes.contains(name))
      fail("reel does not implement the architecture {}", quote(name));
  }
  flatten_rope(config);
  Json& settings = family.settings;
  for (const auto& [key, value] : config.items()) {
    if (settings.contains(key)) {
      if (!value.is_null()) settings[key] = value;
    } else if (family.fixed.contains(key) ? family.fixed[key] != value
                                          : !changes_nothing(key, value)) {
      fail("reel does not implement the setting {}: {}", quote(key), shortened(value.dump(), 61));
    }
  }
  std::erase_if(settings.get_ref<Json::object_t&>(),
                [](const auto& entry) { return entry.second.is_null(); });
  const std::int64_t context = whole_number(settings.at(family.context));
  if (context < 1) fail("'{}' must be at least 1, got {}", family.context, context);
  settings.erase("max_position_embeddings");  // rotary positions have no end

  ModelInfo info{{fmt::format("{} {}", type.get<std::string>(), settings.dump()),
                  {std::min(context, usual_context)},
                  whole_number(settings.at("vocab_size"))},
                 {{text::context_key, std::to_string(context)}, {text::pretrained_key, type}}};
  if (const Json ends = config.value("eos_token_id", Json()); !ends.is_null()) {
    info.preprocessing[text::end_tokens_key] = ends.dump();
    text::end_tokens(info.preprocessing);
  }
  return info;
}

}  // namespace

ModelInfo read_pretrained_config(std::string_view json) {
  if (json.size() > 1 << 20) fail("config.json: it may have 1 MiB");
  ModelInfo info = read_json(json, "config.json", info_from_config);
  plan_output(info.description, nn::standard_words());
  return info;
}

}  // namespace reel
