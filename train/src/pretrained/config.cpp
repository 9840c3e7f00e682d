#include "reel/io/text.h"

#include "pretrained/families.h"

namespace reel::pretrained {
namespace {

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
                                           "unsloth_fixed",
                                           "out_features",
                                           "out_indices",
                                           "stage_names",
                                           "apply_layernorm",
                                           "reshape_hidden_states",
                                           "encoder_stride",
                                           "pooler_act",
                                           "pooler_output_size",
                                           "finetuning_task"};
  const bool is_off = value.is_null() || value == false || (value.is_structured() && value.empty());
  return is_off || known.contains(key) || key.starts_with('_') || key.starts_with("summary_") ||
         key.starts_with("output_") || key.ends_with("_version") || key.ends_with("_token_id");
}

}  // namespace

Json settings_from(const Json& config, Family family) {
  for (const std::string name : config.value("architectures", Json())) {
    if (!family.classes.contains(name))
      fail("reel does not implement the architecture {}", quote(name));
  }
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
  return settings;
}

}  // namespace reel::pretrained
