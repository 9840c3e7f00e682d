#include <cmath>

#include <nlohmann/json.hpp>

#include "program.h"

namespace reel::testing {
namespace {

using ::testing::HasSubstr;

class OnText : public Program {
 protected:
  OnText() : Program(REEL_TRAIN) {
    std::string text;
    for (int line = 0; line < 120; ++line) text += "one, two, thrée.\n";
    folder.write("count.txt", text);
  }

  Result with(const char* other, const std::string& arguments) {
    program = other;
    Result result = run(arguments);
    program = REEL_TRAIN;
    return result;
  }

  const std::string count = "--data count.txt --context 16 --device cpu --no-plots ";
};

TEST_F(OnText, AGptLearnsResumesAndGenerates) {
  const std::string flags = count + "--steps 80 --model gpt-tiny ";
  const Summary trained = summary(flags + "--out whole --threads 2");
  EXPECT_LT(trained.at("test_loss"), 0.15);
  EXPECT_NEAR(trained.at("test_perplexity"), std::exp(trained.at("test_loss")), 1e-4);
  summary(flags + "--out parts --threads 1 --stop-after 3.5");
  summary("--config parts/config.toml --stop-after 0 --out parts --resume");
  EXPECT_TRUE(folder.read("parts/model.safetensors") == folder.read("whole/model.safetensors"));

  EXPECT_EQ(with(REEL_GENERATE, "whole --prompt 'one,' --tokens 29 --temperature 0").out,
            "one, two, thrée.\none, two, thrée.\n");
  const auto json = nlohmann::json::parse(
      with(REEL_GENERATE, "whole/model.safetensors --prompt 'o, t' --tokens 4 --top-k 1 --json")
          .out);
  EXPECT_EQ(json["text"], "hrée");
  EXPECT_EQ(json["prompt_tokens"].size(), 4);
  EXPECT_EQ(json["tokens"].size(), 4);
  EXPECT_GT(json["tokens_per_second"], 0);
  EXPECT_THAT(with(REEL_GENERATE, "whole --prompt Z").err, HasSubstr("the character 'Z'"));
  EXPECT_THAT(with(REEL_PREDICT, "whole count.txt").err, HasSubstr("reel-generate"));
  EXPECT_LT(summary("--data count.txt --init whole --steps 1 --lr 0 --no-plots").at("test_loss"),
            0.15);
}

TEST_F(OnText, APretrainedModelIsFineTunedAndKeepsItsTokenizer) {
  const std::string flags = count + "--pretrained '" REEL_MODELS "/llama3' ";
  const double before = summary(flags + "--steps 1 --lr 0").at("test_loss");
  EXPECT_LT(summary(flags + "--steps 60 --lr 0.03 --out tuned").at("test_loss"), before / 2);
  summary("--config tuned/config.toml --out again");
  EXPECT_TRUE(folder.read("again/model.safetensors") == folder.read("tuned/model.safetensors"));
  const auto prompt_of = [&](const std::string& model) {
    return nlohmann::json::parse(
        with(REEL_GENERATE, model + " --prompt 'The 🙂' --json").out)["prompt_tokens"];
  };
  EXPECT_EQ(prompt_of("tuned"), prompt_of("'" REEL_MODELS "/llama3'"));
  expect_failure(flags + "--model gpt-tiny", {"--pretrained", "--model"});
  expect_failure(count + "--pretrained nowhere", {"nowhere", "hf:"});
}

TEST_F(OnText, OtherModelsAndProgramsTakeIt) {
  const std::string words = count + "--tokenizer '" REEL_MODELS "/gpt2' --steps 2 ";
  EXPECT_GT(summary(words + "--model lstm --patience 1").at("validation_loss"), 0);
  const std::string small =
      "--model 'embedding(classes, 8) positions transformer(2, causal=true, dropout=0.3) "
      "linear(classes)' ";
  EXPECT_NEAR(summary(words + small + "--micro-batch-size 5").at("test_loss"),
              summary(words + small).at("test_loss"), 1e-4);
  EXPECT_EQ(summary("--model gpt-tiny --data fake --steps 2 --no-plots").at("parameters"), 809'856);
  EXPECT_EQ(with(REEL_BATCH, words + small + "--largest-only --memory-limit 4MiB").status, 0);
  EXPECT_THAT(with(REEL_BAG, words).err, HasSubstr("cannot be bagged"));
}

}  // namespace
}  // namespace reel::testing
