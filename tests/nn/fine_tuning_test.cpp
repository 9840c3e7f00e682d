#include <gmock/gmock.h>

#include "reel/kernels/tensors.h"
#include "reel/nn/description.h"
#include "reel/nn/layers.h"

#include "support/errors.h"

namespace reel::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

nn::Model body_and_head(const char* body, std::int64_t classes, double weight) {
  return nn::Model([&](const nn::Scope& scope) {
    const nn::Linear::Options options{.init = nn::init::constant(weight)};
    return nn::Sequential{nn::Linear(scope / body / 0, 2, 2, options),
                          nn::BatchNorm(scope / body / 1, 2), nn::BatchNorm(scope / "norm", 2),
                          nn::Linear(scope / "head", 2, classes, options)};
  });
}

TEST(FineTuning, APinnedScopeStaysInEvaluationMode) {
  nn::Model model = body_and_head("body", 3, 1);
  const auto batches_seen = [&] {
    model(ones({4, 2}));
    const auto state = model.state_dict();
    return std::vector{state.at("body.1.num_batches_tracked").item<int>(),
                       state.at("norm.num_batches_tracked").item<int>()};
  };
  model.pin_eval("body");
  model.train();
  EXPECT_THAT(batches_seen(), ElementsAre(0, 1));
  EXPECT_THAT([&] { model.pin_eval("body.1", false); }, fails_with("a part of 'body'"));
  model.pin_eval("body", false);
  EXPECT_THAT(batches_seen(), ElementsAre(1, 2));
  EXPECT_THAT([&] { model.pin_eval("bod"); }, fails_with("'bod'"));
  EXPECT_EQ(model.parameters("body").size(), 4);
}

TEST(FineTuning, LoadingRenamesScopesAndReportsWhatItPassesOver) {
  auto pretrained = body_and_head("features", 10, 7).state_dict();
  pretrained["pooler.weight"] = ones({1});
  pretrained.erase("norm.bias");
  nn::Model model = body_and_head("body", 3, 1);
  const nn::LoadOptions strict{.renames = {{"features", "body"}}};
  EXPECT_THAT([&] { model.load_state_dict(pretrained, strict); }, fails_with("'head.bias' is [3]"));
  EXPECT_THAT(model.state_dict().at("body.0.weight").to_vector(), Each(1));

  const nn::LoadReport report = model.load_state_dict(pretrained, {strict.renames, false});
  EXPECT_THAT(model.state_dict().at("body.0.weight").to_vector(), Each(7));
  EXPECT_THAT(model.state_dict().at("head.weight").to_vector(), Each(1));
  EXPECT_THAT(report.mismatched, ElementsAre("head.bias", "head.weight"));
  EXPECT_THAT(report.missing, ElementsAre("norm.bias"));
  EXPECT_THAT(report.unexpected, ElementsAre("pooler.weight"));

  EXPECT_THAT([&] { model.load_state_dict(pretrained, {{{"", "other"}}, false}); },
              fails_with("do not match"));
  EXPECT_THAT([&] { model.load_state_dict(pretrained, {{{"pooler", "head"}}, false}); },
              fails_with("two of the weights"));
}

nn::Model architecture(const std::string& text) {
  nn::Vocabulary registry = nn::standard_words();
  registry["tower"] = [](nn::Word& config) {
    const nn::Scope scope = config.scope() / config.text("name", "layers");
    nn::Sequential layers;
    std::int64_t in = config.input()[0];
    for (const std::int64_t width : config.integers("widths")) {
      layers.layers.emplace_back(nn::Linear(scope / std::ssize(layers.layers), in, width));
      in = width;
    }
    layers.layers.emplace_back(nn::Linear(config.scope() / "head", in, config.integer("outputs")));
    return layers;
  };
  return nn::build_model({text, {4}, 3}, {}, registry);
}

TEST(Architecture, IsANameWithAJsonConfigurationAndKeepsItsOwnNames) {
  const auto state =
      architecture(R"( tower {"widths": [5, 6], "name": "a b", "outputs": "classes"})")
          .state_dict();
  EXPECT_EQ(state.at("a b.1.weight").shape(), Shape({6, 5}));
  EXPECT_EQ(state.at("head.weight").shape(), Shape({3, 6}));
  EXPECT_TRUE(architecture("tower(widths=5, outputs=2)").state_dict().contains("0.head.bias"));
}

TEST(Architecture, NamesWhatIsWrongWithItsConfiguration) {
  const auto building = [](const std::string& text) { return [text] { architecture(text); }; };
  EXPECT_THAT(building(R"(tower {"widths": [5], "outputs": 2, "depth": 1})"),
              fails_with("'depth'"));
  EXPECT_THAT(building(R"(tower {"widths": [1.5], "outputs": 2})"), fails_with("'widths'", "1.5"));
  EXPECT_THAT(building(R"(tower {"widths": [5]} relu)"), fails_with("configuration of tower"));
  EXPECT_THAT(building(R"(relu tower {"widths": [5]})"), fails_with("found '{'"));
  EXPECT_THAT(building("tower {\"widths\":" + std::string(5000, '[')), fails_with("nested"));
}

}  // namespace
}  // namespace reel::testing
