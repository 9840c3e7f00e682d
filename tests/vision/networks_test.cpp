#include "reel/autograd/functional.h"
#include "reel/core/context.h"
#include "reel/kernels/random_tensors.h"
#include "reel/kernels/tensors.h"
#include "reel/nn/inference.h"
#include "reel/report/graph.h"
#include "reel/report/profiler.h"
#include "reel/train/fine_tuning.h"
#include "reel/train/named_models.h"

#include "support/errors.h"
#include "support/temp_folder.h"
#include "support/tensors.h"

namespace reel::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

TrainingData noise_images(std::int64_t rows) {
  const Batch all = fake_batch({rows, 3, 8, 8}, {.classes = 2});
  return {.train = std::make_shared<TensorDataset>(all),
          .input = {3, 8, 8},
          .outputs = 2,
          .class_names = {"a", "b"}};
}

TEST(Inference, OutlivesADryRun) {
  nn::Model model = nn::build_model({"conv(8) batchnorm relu", {3, 6, 6}});
  const Tensor x = normal({2, 3, 6, 6}, 0, 1, RandomStream(0));
  model.eval();
  const std::vector<double> plain = values_of(model(x).value());
  const nn::Inference inference(model);
  for (int round = 0; round < 2; ++round) {  // before its filters are kept, and after
    EXPECT_FALSE(Graph(model, x).nodes().empty());
    EXPECT_THAT(values_of(model(x).value()), are(plain, 1e-5));
  }
}

TEST(Inference, FoldsBatchNormAndPacksOnceAtAnySizeAndThreadCount) {
  const nn::Description description{
      "conv(128, padding=1) batchnorm relu residual(project=true)[conv(70, stride=2, padding=1, "
      "bias=false) "
      "batchnorm] relu conv(128, padding=1) sigmoid batchnorm conv(128, groups=128) batchnorm",
      {5, 12, 12}};
  nn::Model model = nn::build_model(description);
  model(normal({4, 5, 12, 12}, 1, 2, RandomStream(0)));  // moves the statistics
  model.eval();
  for (const Shape& shape : {Shape{1, 5, 12, 12}, {9, 5, 12, 12}, {2, 5, 5, 5}}) {
    const Tensor x = normal(shape, 0, 1, RandomStream(1));
    const std::vector<double> plain = values_of(model(x).value());
    const nn::Inference inference(model);
    const std::vector<double> folded = values_of(model(x).value());
    EXPECT_THAT(folded, are(plain, 1e-4));
    for (const int threads : {1, 2, 3}) {
      const Context context({.threads = threads});
      Profiler profiler;
      EXPECT_EQ(values_of(model(x).value()), folded);
      profiler.stop();
      EXPECT_THAT(profiler.table(), Not(HasSubstr("sqrt")));
    }
  }

  const Tensor x = normal({1, 5, 12, 12}, 0, 1, RandomStream(1));
  nn::Model other = nn::build_model(description, {.seed = 1});
  other.eval();
  const nn::Inference inference(model);
  model(x);
  model.load_state_dict(other.state_dict());
  EXPECT_THAT(values_of(model(x).value()), are(values_of(other(x).value()), 1e-4));
}

TEST(NamedNetworks, HaveThePeersParameters) {
  const auto parameters = [](const char* name, const Shape& input = {}) {
    const TrainingData data = fake_data(name, input);
    return make_model(recipe_for(name, data), data, {.device = Device().dry_run()})
        .parameter_count();
  };
  EXPECT_EQ(parameters("resnet18"), 11'181'642);
  EXPECT_EQ(parameters("unet"), 1'927'108);
  EXPECT_EQ(parameters("unet", {3, 37, 50}), 1'927'108);
}

TEST(Freezing, HoldsWeightsAndStatisticsStill) {
  const TrainingData data = noise_images(16);
  for (const auto& freeze : std::vector<std::vector<std::string>>{{"backbone"}, {"0", "1"}}) {
    Recipe recipe = recipe_for("conv(4) batchnorm relu flatten linear(classes)", data);
    recipe.freeze = freeze;
    recipe.fit.epochs = 2;
    nn::Model model = make_model(recipe, data);
    const nn::Model before = make_model(recipe, data);
    train(model, recipe, data);
    for (const auto& [name, tensor] : model.state_dict()) {
      EXPECT_EQ(values_of(tensor) == values_of(before.state_dict().at(name)),
                !name.starts_with("4."))
          << name;
    }
    recipe.freeze = {"backbone", "4"};
    EXPECT_THAT([&] { make_model(recipe, data); }, fails_with("nothing to train"));
  }
}

TEST(Features, StandForTheirImages) {
  const TrainingData data = noise_images(24);
  const Recipe recipe = recipe_for(R"(resnet {"layers": [1]})", data);
  nn::Model model = make_model(recipe, data);
  const std::shared_ptr<const Dataset> features = features_of(model, data.train);
  const auto loss_on = [&](const Dataset& rows) { return mean_loss(model, cross_entropy, rows); };
  const double before = loss_on(*features);
  EXPECT_NEAR(before, loss_on(*data.train), 1e-5);
  fit_head(model, recipe, *features);
  EXPECT_LT(loss_on(*data.train), before);
  EXPECT_NEAR(loss_on(*features), loss_on(*data.train), 1e-4);
}

TEST(WeightAverage, IsWhatARunEndsWithAndResumes) {
  const TrainingData data = noise_images(8);
  Recipe recipe = recipe_for("linear(classes)", data);
  recipe.description = "flatten linear(classes)";
  recipe.input = data.input;
  const auto weights_after = [&](std::int64_t steps, double ema,
                                 const CheckpointOptions& checkpoint = {}) {
    recipe.fit = {.batch_size = 4, .steps = steps, .checkpoint = checkpoint, .ema = ema};
    nn::Model model = make_model(recipe, data);
    train(model, recipe, data);
    return Var(model.state_dict().at("1.weight"));
  };
  Var expected = weights_after(1, 0);
  for (int step = 2; step <= 6; ++step) {
    const double decay = std::min(0.3, (step - 1.0) / (step + 8));
    expected = decay * expected + (1 - decay) * weights_after(step, 0);
  }
  const std::vector<double> whole = values_of(weights_after(6, 0.3).value());
  EXPECT_THAT(whole, are(values_of(expected.value()), 1e-6));

  const TempFolder folder;
  weights_after(3, 0.3, {.file = folder / "checkpoint"});
  EXPECT_EQ(
      values_of(weights_after(6, 0.3, {.file = folder / "checkpoint", .resume = true}).value()),
      whole);

  recipe.fit.checkpoint = {};
  Context context;
  nn::Model model = make_model(recipe, data);
  train(model, recipe, data);
  EXPECT_EQ(context.memory(Device()).peak, peak_bytes(recipe, data, Device()));
}

}  // namespace
}  // namespace reel::testing
