// What chooses, and the scores that are reported.
#include "reel/train/validation.h"

#include "reel/autograd/functional.h"
#include "reel/bag/bagging.h"
#include "reel/chess/training.h"
#include "reel/train/named_models.h"
#include "reel/train/supervised.h"

#include "support/errors.h"
#include "support/noise.h"
#include "support/temp_folder.h"

namespace reel::testing {
namespace {

// scikit-learn gave the expected values.
TEST(PredictionScores, AreThoseOfScikitLearn) {
  const auto scores_of = [](const std::vector<double>& values,
                            const std::vector<std::int64_t>& labels) {
    const Tensor matrix = Tensor::from(values, {std::ssize(labels), -1});
    return score({std::vector<std::string>(matrix.size(1)), matrix, Tensor::from(labels)});
  };
  const PredictionScores two =
      scores_of({.9, .1, .6, .4, .6, .4, .2, .8, .7, .3, .1, .9, .5, .5}, {0, 0, 1, 0, 0, 1, -1});
  EXPECT_NEAR(two.accuracy.value_or(0), 0.666667, 1e-6);
  EXPECT_NEAR(two.balanced_accuracy.value_or(0), 0.625, 1e-6);
  EXPECT_NEAR(two.f1.value_or(0), 0.625, 1e-6);
  EXPECT_NEAR(two.auc.value_or(0), 0.8125, 1e-6);
  EXPECT_NEAR(two.baseline_accuracy.value_or(0), 0.666667, 1e-6);

  const PredictionScores three = scores_of({1, 0, 0, 0, 0, 1, 0, 1, 0, 1, 0, 0}, {0, 0, 1, 0});
  EXPECT_NEAR(three.balanced_accuracy.value_or(0), 0.833333, 1e-6);
  EXPECT_NEAR(three.f1.value_or(0), 0.6, 1e-6);
  EXPECT_FALSE(three.auc);

  const Tensor quantities = Tensor::from<double>({1, 5}, {2, 1});
  EXPECT_EQ(score({{}, quantities, quantities}).baseline_rmse, 2);
}

TEST(EvaluatedAccuracy, LeavesOutIgnoredRows) {
  const nn::Model identity([](const nn::Scope&) { return [](const Var& x) { return x; }; });
  const TensorDataset data(Tensor::from<float>({1, 0, 1, 0, 0, 1, 0, 1}, {4, 2}),
                           Tensor::from<std::int64_t>({0, -100, -100, 0}, {4}));
  const Loss loss = cross_entropy.with({.ignore_index = -100});
  EXPECT_DOUBLE_EQ(evaluate(identity, loss, data, {3}).at("test_accuracy"), 0.5);
}

class Choices : public ::testing::Test {
 protected:
  TrainingData open(int copies, const DataOptions& options = {}) const {
    return open_data(folder.write("t.csv", noise_table(noise_rows(200), copies)), options);
  }
  static Recipe recipe_on(const TrainingData& data, const FitOptions& fit) {
    Recipe recipe = recipe_for("linear(64) relu linear(classes)", data);
    recipe.optimizer.lr = 0.02;
    recipe.fit = fit;
    return recipe;
  }
  static FitResult run(const TrainingData& data, const FitOptions& fit) {
    const Recipe recipe = recipe_on(data, fit);
    nn::Model model = make_model(recipe, data);
    return train(model, recipe, data);
  }

  TempFolder folder;
};

TEST_F(Choices, DoNotDependOnTheTestRows) {
  for (const double ratio : {0.0, 0.2}) {
    TrainingData data = open(1, {.validation_ratio = ratio});
    const FitOptions fit{.epochs = 30, .monitor = {"test_accuracy", true}, .patience = 5};
    const FitResult first = run(data, fit);
    data.test = data.train;
    const FitResult second = run(data, fit);
    EXPECT_EQ(second.best_step, first.best_step);
    EXPECT_EQ(second.steps, first.steps);
    EXPECT_EQ(second.scores.at("validation_accuracy"), first.scores.at("validation_accuracy"));
    EXPECT_NE(second.scores.at("test_loss"), first.scores.at("test_loss"));
  }
}

TEST_F(Choices, TakeNoRowsWhereNoneAreHeldOut) {
  const TrainingData data = open(1, {.test_ratio = 0});
  EXPECT_EQ(run(data, {.epochs = 2, .patience = 5}).samples_seen, 400);
  EXPECT_THAT([&] { run(data, {.monitor = {"test_loss"}, .patience = 5}); },
              fails_with("no validation rows"));
}

TEST_F(Choices, AreMadeOnValidationGames) {
  Recipe recipe = chess::recipe_for("conv(1, kernel=1) movehead", chess::Planes::classic);
  recipe.fit = {.steps = 2, .monitor = {"recall", true}, .patience = 1};
  chess::Network network = chess::make_network(recipe.description, chess::Planes::classic);
  const chess::Games games = chess::random_games(4, 0);
  const chess::GameSplit split = chess::split_by_game(games, 0.25, 0);
  EXPECT_TRUE(chess::train(network, recipe, split).scores.contains("validation_recall"));

  chess::save_network(folder / "net", network);
  EXPECT_EQ(chess::split_by_game(games, 0.5, 3, chess::load_network(folder / "net").seen).test,
            split.test);
}

TEST_F(Choices, LeaveOutOfBagScoresHonest) {
  const TrainingData tripled = open(3);
  const BaggingResult copies =
      bag(learner_for(recipe_on(tripled, {.epochs = 40}), tripled), *tripled.train, nullptr);
  EXPECT_LT(copies.scores.out_of_bag.accuracy.value_or(1), 0.62);

  // A member that stops early is scored on the half of its rows that did not stop it.
  const TrainingData data = open(1);
  const auto rows_scored = [&](std::int64_t patience) {
    const Learner learner = learner_for(recipe_on(data, {.patience = patience}), data);
    return bag(learner, *data.train, nullptr, {.members = 1}).scores.out_of_bag.labelled_rows;
  };
  EXPECT_EQ(rows_scored(2), rows_scored(0) / 2);
}

TEST_F(Choices, PredictionLeavesAModelAsItIs) {
  const TrainingData data = open(1);
  const Recipe recipe = recipe_for("linear(8) batchnorm dropout(0.5) linear(classes)", data);
  nn::Model model = make_model(recipe, data);
  const auto answers = [&] {
    return predict(model, model_info(recipe, data), *data.test).values.to_vector<double>();
  };
  const std::vector<double> in_training = answers();
  EXPECT_TRUE(model.training());
  model.eval();
  EXPECT_EQ(answers(), in_training);
}

}  // namespace
}  // namespace reel::testing
