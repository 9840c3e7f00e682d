#include "reel/train/generate.h"

#include "reel/autograd/ops.h"
#include "reel/autograd/tape.h"
#include "reel/kernels/tensors.h"
#include "reel/nn/check_layer.h"
#include "reel/nn/decoding.h"
#include "reel/train/named_models.h"
#include "reel/train/supervised.h"

#include "support/errors.h"
#include "support/temp_folder.h"
#include "support/tensors.h"

namespace reel::testing {
namespace {

constexpr const char* small_gpt2 =
    R"(gpt2 {"vocab_size": "classes", "n_positions": 12, "n_embd": 8, "n_head": 2, "n_layer": 2,
             "attn_pdrop": 0.2, "resid_pdrop": 0.2, "initializer_range": 0.3)";

LanguageModel over_five_letters(const std::string& text) {
  const nn::Description description{text, {12}, 5};
  const Tokenizer letters = Tokenizer::of_characters({"a", "b", "c", "d", "é"});
  return LanguageModel({nn::build_model(description),
                        {description, {{"tokenizer", letters.json()}, {"context", "12"}}}});
}

TEST(Generating, TheCacheChangesNoTokenEvenPastTheContext) {
  for (const std::string& text :
       {small_gpt2 + std::string("}"),
        std::string("embedding(5, 8) lstm(6, layers=2) gru(4) linear(5)"),
        std::string("embedding(5, 8) 2*transformer(4, causal=true, rotary=true, key_value_heads=2) "
                    "rmsnorm linear(5, tie=0)")}) {
    LanguageModel language = over_five_letters(text);
    ASSERT_TRUE(language.is_cached) << text;
    std::string streamed;
    const Generation cached =
        generate(language, "abé", {.tokens = 60, .on_text = [&](auto part) { streamed += part; }});
    language.is_cached = false;
    EXPECT_EQ(generate(language, "abé", {60}).tokens, cached.tokens) << text;
    EXPECT_EQ(streamed, language.tokenizer.decode(cached.tokens));
    EXPECT_NE(generate(language, "abé", {.tokens = 60, .sampling = {9}, .seed = 1}).tokens,
              cached.tokens);
  }
}

TEST(Generating, ALayerThatKeepsNoStateGoesWithoutTheCache) {
  register_layer("running_sum",
                 [](nn::Word&) { return [](const Var& x) { return cumsum(x, 1); }; });
  EXPECT_FALSE(over_five_letters("embedding(5, 8) running_sum linear(5)").is_cached);
}

TEST(Generating, EndsAtAnEndToken) {
  LanguageModel language = over_five_letters("embedding(5, 8) linear(5)");
  language.end_tokens = {2};
  const Generation result = generate(language, "a", {.sampling = {.temperature = 9}});
  EXPECT_EQ(std::ranges::find(result.tokens, 2) + 1, result.tokens.end());
  EXPECT_EQ(result.text.find('c'), std::string::npos);
}

TEST(Generating, SamplesInProportionAmongThoseThatAreLeft) {
  const auto shares = [](const Sampling& sampling) {
    const std::vector logits{std::log(0.1F), std::log(0.4F), std::log(0.2F), std::log(0.3F)};
    std::vector<double> counts(4);
    for (int i = 0; i < 6300; ++i)
      counts[sample_token(logits, sampling, (i + 0.5) / 6300)] += 1.0 / 6300;
    return counts;
  };
  EXPECT_THAT(shares({1}), are({0.1, 0.4, 0.2, 0.3}, 1e-3));
  EXPECT_THAT(shares({0.5}), are({1 / 30.0, 16 / 30.0, 4 / 30.0, 9 / 30.0}, 1e-3));
  EXPECT_THAT(shares({0}), are({0, 1, 0, 0}, 1e-3));
  EXPECT_THAT(shares({1, 3}), are({0, 4 / 9.0, 2 / 9.0, 3 / 9.0}, 1e-3));
  EXPECT_THAT(shares({1, 0, 0.75}), are({0, 4 / 9.0, 2 / 9.0, 3 / 9.0}, 1e-3));
  EXPECT_THAT(shares({1, 3, 0.75}), are({0, 4 / 7.0, 0, 3 / 7.0}, 1e-3));
  EXPECT_THAT([] { sample_token({1, NAN}, {}, 0); }, fails_with("not finite"));
}

TEST(LanguageTraining, AModelThatSeesItsAnswerIsRefused) {
  const TempFolder folder;
  const TrainingData data = open_data(folder.write("a.txt", "the quick brown fox"),
                                      {.task = Task::language, .text = {8}});
  const auto making = [&](const std::string& middle) {
    return [=] {
      make_model(recipe_for("embedding(classes, 8) " + middle + " linear(classes)", data), data);
    };
  };
  EXPECT_NO_THROW(making("transformer(2, causal=true) lstm(4)")());
  for (const char* middle :
       {"transformer(2)", "gru(4, bidirectional=true)", "transpose conv(4, padding=1) transpose"}) {
    EXPECT_THAT(making(middle), fails_with("causal=true")) << middle;
  }
  EXPECT_THAT(making("last"), fails_with("logits at each"));
}

// With dropout and batch norm, whose state the second run must neither see nor move.
TEST(Checkpointing, ChangesNoBitOfTrainingAndSavesMemory) {
  const TrainingData tokens{.input = {12}, .task = Task::language, .outputs = 5};
  const auto trained = [](const std::string& text, const TrainingData& data) {
    Recipe recipe = recipe_for(text, data);
    recipe.fit = {.batch_size = 32, .micro_batch_size = 16, .steps = 3};
    nn::Model model = make_model(recipe, data);
    train(model, recipe, data);
    std::vector<double> state;
    for (const auto& entry : model.state_dict()) {
      std::ranges::copy(values_of(entry.second), std::back_inserter(state));
    }
    return std::pair(state, peak_bytes(recipe, data, {}));
  };
  const auto plain = trained(small_gpt2 + std::string("}"), tokens);
  const auto recomputed =
      trained(small_gpt2 + std::string(R"(, "gradient_checkpointing": true})"), tokens);
  EXPECT_EQ(recomputed.first, plain.first);
  EXPECT_LT(recomputed.second, plain.second);

  const TrainingData rows{.input = {4}, .outputs = 3};
  const std::string block = "residual[linear(4) batchnorm relu dropout]";
  register_layer("just", [](nn::Word& word) { return word.body(word.input()); });
  EXPECT_EQ(trained("linear(4) checkpoint[" + block + "] linear(3)", rows).first,
            trained("linear(4) just[" + block + "] linear(3)", rows).first);
}

TEST(SequenceLayers, PassTheChecksOfAnyLayer) {
  EXPECT_NO_THROW(check_layer("positions attention(2, rotary=true, dropout=0.2) swiglu(3) meanpool",
                              {2, 3, 4}));
  EXPECT_NO_THROW(check_layer("gru(2, layers=2, dropout=0.5) feedforward(3) last", {2, 3, 4}));
}

}  // namespace
}  // namespace reel::testing
