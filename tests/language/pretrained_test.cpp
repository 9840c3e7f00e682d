// Pretrained models agree with transformers. record.py has the other side.
#include "reel/train/pretrained.h"

#include <cstdlib>
#include <iostream>

#include "reel/autograd/functional.h"
#include "reel/autograd/tape.h"
#include "reel/io/json.h"
#include "reel/io/safetensors.h"
#include "reel/nn/optimizer.h"
#include "reel/train/generate.h"

#include "support/errors.h"
#include "support/temp_folder.h"
#include "support/tensors.h"

namespace reel::testing {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> record_files() {
  const char* given = std::getenv("REEL_TEST_RECORDS");
  std::vector<fs::path> files;
  for (const auto& entry : fs::directory_iterator(given != nullptr ? given : REEL_MODELS)) {
    if (entry.is_regular_file()) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

void expect_tokens(const Tokenizer& tokenizer, const TensorFile& record) {
  const nlohmann::json texts = parse_json(record.metadata.at("texts"));
  const nlohmann::json decoded = parse_json(record.metadata.at("decoded"));
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const Tokens tokens = tokenizer.encode(texts[i].get<std::string>());
    EXPECT_EQ(tokens, record.tensors.at(fmt::format("tokens.{}", i)).to_vector<std::int64_t>())
        << texts[i];
    EXPECT_EQ(tokenizer.decode(tokens), decoded[i].get<std::string>());
  }
}

std::vector<double> losses_of_ten_steps(const nn::Model& model, const Tensor& batch) {
  nn::AdamW optimizer(model.parameters(), {.lr = 1e-4});
  std::vector<double> losses;
  for (int step = 0; step < 10; ++step) {
    Tape tape;
    const Var loss = cross_entropy(transpose(model(batch.slice(1, 0, -1)), 1, 2),
                                   batch.slice(1, 1, batch.size(1)));
    tape.backward(loss);
    optimizer.step();
    losses.push_back(loss.item());
  }
  return losses;
}

class Recorded : public ::testing::TestWithParam<fs::path> {};

TEST_P(Recorded, AgreesWithTransformers) {
  const TensorFile record = load_safetensors(GetParam());
  const std::string& source = record.metadata.at("source");
  const bool is_real = source.starts_with("hf:");
  const LanguageModel language(load_pretrained(is_real ? source : REEL_MODELS "/" + source));
  expect_tokens(language.tokenizer, record);

  const Var logits = slice(select(language.model(record.tensors.at("tokens.0").unsqueeze(0)), 0, 0),
                           0, -4, 1 << 20);
  const double logit_error = max(abs(logits - record.tensors.at("logits"))).item();
  EXPECT_LT(logit_error, is_real ? 1e-3 : 2e-5);
  const std::string prompt = parse_json(record.metadata.at("texts"))[0];
  EXPECT_EQ(generate(language, prompt, {24, {.temperature = 0}}).tokens,
            record.tensors.at("greedy").to_vector<std::int64_t>());

  const Tensor losses =
      Tensor::from(losses_of_ten_steps(language.model, record.tensors.at("batch")));
  const double loss_error =
      max(abs(cast(losses, DType::float32) - record.tensors.at("losses"))).item();
  EXPECT_LT(loss_error, is_real ? 0.01 : 2e-5);
  if (is_real)
    std::cout << source << ": logits " << logit_error << ", losses " << loss_error << '\n';
}

INSTANTIATE_TEST_SUITE_P(Each, Recorded, ::testing::ValuesIn(record_files()));

auto reading_config(const std::string& type, const std::string& more) {
  return [=] { read_pretrained_config(fmt::format(R"({{"model_type": "{}", {}}})", type, more)); };
}

TEST(PretrainedConfig, WhatReelLacksIsRefusedByName) {
  EXPECT_THAT(reading_config("mamba", R"("a": 1)"), fails_with("model_type", "mamba"));
  for (const auto& [type, setting, name] : std::initializer_list<std::array<const char*, 3>>{
           {"gpt2", R"("architectures": ["GPT2DoubleHeadsModel"])", "GPT2DoubleHeadsModel"},
           {"gpt2", R"("add_cross_attention": true)", "add_cross_attention"},
           {"gpt2", R"("activation_function": "mish")", "mish"},
           {"gpt2", R"("pruned_heads": {"0": [1]})", "pruned_heads"},
           {"gpt2", R"("n_layer": 1000000)", "n_layer"},
           {"gpt2", R"("n_head": 7)", "7 heads"},
           {"gpt2", R"("n_embd": 1.5)", "n_embd"},
           {"llama", R"("hidden_act": "gelu")", "hidden_act"},
           {"llama", R"("sliding_window": 16)", "sliding_window"},
           {"llama", R"("rope_interleaved": true)", "rope_interleaved"},
           {"llama", R"("rope_scaling": {"type": "yarn", "factor": 2})", "yarn"},
           {"llama", R"("quantization_config": {"bits": 4})", "quantization_config"}}) {
    EXPECT_THAT(reading_config(type, setting), fails_with(name)) << setting;
  }
  EXPECT_NO_THROW(reading_config("gpt2", R"("_name": "x", "n_inner": null, "other": false)")());
}

TEST(PretrainedFolder, AMissingOrUnfitFileIsNamed) {
  const TempFolder folder;
  fs::copy(REEL_MODELS "/llama3", folder.path());
  const auto loading = [&] { load_pretrained(folder.path()); };
  fs::remove(folder / "model-00002-of-00002.safetensors");
  EXPECT_THAT(loading, fails_with("has no model-00002"));
  fs::copy(REEL_MODELS "/llama2/model.safetensors", folder.path());
  EXPECT_THAT(loading, fails_with("tie_word_embeddings"));
  fs::remove(folder / "tokenizer.json");
  EXPECT_THAT(loading, fails_with("has no tokenizer.json"));
}

}  // namespace
}  // namespace reel::testing
