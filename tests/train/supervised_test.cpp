#include "reel/train/supervised.h"

#include <cmath>

#include "reel/core/context.h"
#include "reel/kernels/tensors.h"
#include "reel/train/named_models.h"
#include "reel/train/predict.h"

#include "support/errors.h"
#include "support/tensors.h"

namespace reel::testing {
namespace {

std::int64_t parameters_of(std::string_view name, TrainingData data) {
  const Recipe recipe = recipe_for(name, data);
  reshape_samples(data, recipe.input);
  return make_model(recipe, data, {.device = Device::cpu().dry_run()}).parameter_count();
}

TrainingData blank_data(Shape input, std::int64_t rows) {
  const Tensor y = zeros({rows}, {DType::int64});
  Shape shape = input;
  shape.insert(0, rows);
  const auto all = std::make_shared<TensorDataset>(zeros({}).expand(shape), y);
  return {.train = all, .test = all, .input = input, .outputs = 10};
}

TEST(NamedModels, HaveTheirPublishedSizes) {
  const std::pair<const char*, std::int64_t> sizes[] = {
      {"digits-mlp", 13'924},     {"small-cnn", 421'642}, {"chess-mlp", 18'620'416},
      {"chess-conv", 13'631'360}, {"deep-conv", 355'578}, {"alexnet", 61'100'840},
      {"vgg11", 164'320'616}};
  for (const auto& [name, size] : sizes)
    EXPECT_EQ(parameters_of(name, fake_data(name)), size) << name;
}

TEST(NamedModels, AdaptToTheData) {
  for (const NamedModel& model : named_models()) {
    const Shape input = model.task == Task::language ? Shape{17} : Shape{1, 12, 17};
    EXPECT_GT(parameters_of(model.name, fake_data(model.name, input, 3)), 0) << model.name;
  }
  EXPECT_EQ(parameters_of("digits-mlp", fake_data("digits-mlp", {1, 12, 12})), 13'924);
  EXPECT_EQ(parameters_of("small-cnn", fake_data("small-cnn", {3, 28, 28}, 2)),
            421'642 + 2 * 32 * 9 - 8 * 129);
}

TEST(NamedModels, FakeDataTakesADescriptionsOwnOutputs) {
  EXPECT_EQ(fake_data("linear(7)", {3, 8, 8}).outputs, 7);
  EXPECT_EQ(fake_data("linear(classes)", {5}).outputs, 10);
  EXPECT_EQ(recipe_for("linear(1)", fake_data("linear(1)", {5})).loss, "mse");
}

TEST(NamedModels, TheDefaultSuitsTheKindAndSizeOfTheData) {
  EXPECT_EQ(default_model(blank_data({30}, 100)), "tabular");
  EXPECT_EQ(default_model(blank_data({1, 28, 28}, 60'000)), "small-cnn");
  EXPECT_EQ(default_model(blank_data({3, 64, 64}, 500)), "cnn");
  EXPECT_EQ(recipe_for("mlp", blank_data({30}, 100)).fit.epochs, 100);
  EXPECT_EQ(recipe_for("small-cnn", blank_data({1, 28, 28}, 60'000)).fit.epochs, 5);
}

TEST(Supervised, ThePredictedPeakIsTheRealOne) {
  const TrainingData data = blank_data({1, 8, 8}, 50);
  for (const char* loss : {"cross-entropy", "bce"}) {
    Recipe recipe = recipe_for("cnn", data);
    recipe.fit.epochs = 2;
    recipe.loss = loss;
    Context context;
    const std::int64_t predicted = peak_bytes(recipe, data, Device::cpu());
    nn::Model model = make_model(recipe, data);
    train(model, recipe, data);
    EXPECT_EQ(context.memory().peak, predicted) << loss;
  }
}

// A model that passes its inputs on as its logits.
Predictions predict_from(const Tensor& logits, const std::string& loss,
                         const std::vector<std::string>& classes, const Tensor& labels = {}) {
  const ModelInfo info{{"flatten", {logits.size(1)}}, {{"loss", loss}}, classes};
  return predict(nn::build_model(info.description), info, TensorDataset(logits, labels), 2);
}

TEST(Predict, GivesProbabilitiesAsTheLossMeantThem) {
  const float log3 = std::log(3.0F);
  const auto values = [](const Tensor& logits, const std::string& loss) {
    return values_of(predict_from(logits, loss, {"a", "b"}).values);
  };
  EXPECT_THAT(values(floats({0, log3}, {1, 2}), "cross-entropy"), are({0.25, 0.75}, 1e-7));
  EXPECT_THAT(values(floats({0, log3}, {1, 2}), "bce"), are({0.4, 0.6}, 1e-7));
  EXPECT_THAT(values(floats({-log3}, {1, 1}), "bce"), are({0.75, 0.25}, 1e-7));
  EXPECT_THAT(values(floats({0.2F, 0.6F, -1, 2}, {2, 2}), "mse"), are({0.25, 0.75, 0, 1}, 1e-6));
  EXPECT_THAT([&] { values(floats({0, NAN}, {1, 2}), "bce"); }, fails_with("row 1"));
}

TEST(Predict, ScoresTheRowsThatHaveLabels) {
  const Predictions classes = predict_from(floats({1, 0, 0, 1, 1, 0, 1, 0}, {4, 2}), "bce",
                                           {"a", "b"}, Tensor::from<std::int64_t>({0, 0, -1, 2}));
  EXPECT_EQ(score(classes).labelled_rows, 3);
  EXPECT_EQ(score(classes).accuracy, 1.0 / 3);
  EXPECT_EQ(confusion_matrix(classes).count(0, 1), 1);

  const PredictionScores errors =
      score(predict_from(floats({1, 7, 9}, {3, 1}), "mse", {}, floats({0, 4, NAN}, {3, 1})));
  EXPECT_EQ(errors.mae, 2);
  EXPECT_EQ(errors.rmse, std::sqrt(5.0));
  EXPECT_EQ(errors.r2, -0.25);
}

TEST(Predict, NamesStayTextInASpreadsheet) {
  const Predictions predictions{{"-1", "-x", "@a,\"b\""},
                                Tensor::from<double>({0.5, 0.25, 0.25}, {1, 3})};
  EXPECT_EQ(to_csv(predictions, {"=f.png"}),
            "prediction,-1,'-x,\"'@a,\"\"b\"\"\",file\n-1,0.5,0.25,0.25,'=f.png\n");
  EXPECT_EQ(to_csv({{}, Tensor::from<double>({-2.5, 3}, {1, 2})}),
            "prediction_1,prediction_2\n-2.5,3\n");
}

}  // namespace
}  // namespace reel::testing
