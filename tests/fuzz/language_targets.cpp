// tokenizer.json and config.json.
#include "reel/core/context.h"
#include "reel/kernels/tensors.h"
#include "reel/train/generate.h"
#include "reel/train/pretrained.h"

#include "fuzz/target.h"

namespace reel::fuzz {
namespace {

// The input is a text, and after a form feed the tokenizer.
void run_tokenizer(std::string_view input, const TempFolder&) {
  const std::string_view text = take_until(input, '\f');
  const Tokenizer tokenizer = Tokenizer::from_json(std::string(input));
  const Tokens tokens = tokenizer.encode(text);
  expect(std::ranges::all_of(
             tokens, [&](std::int64_t each) { return each >= 0 && each < tokenizer.size(); }),
         "tokens are in the vocabulary");
  tokenizer.decode(tokens);
}

Inputs tokenizer_seeds(const TempFolder&) {
  const std::string text = "ab 12 <s> aab é\f";
  const std::string added = R"("added_tokens": [{"id": 9, "content": "<s>", "lstrip": true}])";
  return {text + "{" + added + R"(, "pre_tokenizer": {"type": "Sequence", "pretokenizers": [
            {"type": "Digits"}, {"type": "Split", "pattern": {"Regex": "\\s+|\\p{L}+"}}, {"type": "ByteLevel"}]},
            "model": {"ignore_merges": true, "vocab": {"a": 0, "b": 1, "Ġ": 2, "ab": 3, "Ġab": 4},
            "merges": ["a b", ["Ġ", "ab"]]}})",
          text + "{" + added + R"(, "normalizer": {"type": "Prepend", "prepend": "▁"},
            "pre_tokenizer": {"type": "Metaspace", "prepend_scheme": "first"},
            "post_processor": {"type": "TemplateProcessing", "single": [{"SpecialToken": {"id": "s"}},
            {"Sequence": {}}], "special_tokens": {"s": {"ids": [9]}}}, "decoder": {"type": "Fuse"},
            "model": {"unk_token": "?", "byte_fallback": true, "fuse_unk": true,
            "vocab": {"?": 0, "▁": 1, "a": 2, "▁a": 3, "<0x62>": 4}, "merges": ["▁ a"]}})"};
}

void run_config(std::string_view input, const TempFolder&) {
  ModelInfo info = read_pretrained_config(input);
  const Device twin = Device::cpu().dry_run();
  if (nn::build_model(info.description, {.device = twin}).parameter_count() > 1 << 16) return;
  if (info.description.input.size() > 1) return;  // one for images, whose dry run has passed
  info.preprocessing["tokenizer"] = Tokenizer::of_characters({"a"}).json();
  generate(LanguageModel({nn::build_model(info.description), info}), "aa", {3});
}

Inputs config_seeds(const TempFolder&) {
  Inputs seeds;
  for (const char* model : {"gpt2", "gpt2-untied", "llama2", "llama3"}) {
    seeds.push_back(contents_of(std::filesystem::path(REEL_MODELS) / model / "config.json"));
  }
  for (const char* model : {"resnext-d", "hf-resnet", "vit", "dinov2"}) {
    seeds.push_back(contents_of(std::filesystem::path(REEL_MODELS) / "../../vision/models" / model /
                                "config.json"));
  }
  return seeds;
}

}  // namespace

std::vector<Target> language_targets() {
  return {{"tokenizer", run_tokenizer, tokenizer_seeds}, {"config", run_config, config_seeds}};
}

}  // namespace reel::fuzz
