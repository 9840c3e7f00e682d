#include <cmath>
#include <limits>
#include <numeric>

#include <gmock/gmock.h>

#include "reel/kernels/fused.h"
#include "reel/reel.h"

#include "support/errors.h"
#include "support/kernel_counts.h"
#include "support/temp_folder.h"
#include "train/weighted_losses.h"

namespace reel {
namespace {

using ::testing::ElementsAre;
using testing::fails_with;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAreArray;

// Row n is x = n and y = 2n.
TensorDataset line(std::int64_t rows) {
  std::vector<float> x(rows);
  std::iota(x.begin(), x.end(), 0.0F);
  const Tensor inputs = Tensor::from(x, {rows, 1});
  return {inputs, (2.0 * Var(inputs)).value()};
}

// y = w * x from w = 0, which notes the inputs that it is trained on.
struct Probe {
  std::vector<float> seen;
  nn::Model model{[this](const nn::Scope& scope) {
    return [this, scope, w = scope.parameter("w", {1}, nn::init::constant(0))](const Var& x) {
      if (scope.training()) std::ranges::copy(x.value().to_vector(), std::back_inserter(seen));
      return x * w;
    };
  }};

  FitResult fit(const Dataset& data, const FitOptions& options, double lr = 0) {
    nn::Sgd optimizer(model.parameters(), {.lr = lr});
    return reel::fit(model, optimizer, mse_loss, data, options);
  }
};

std::vector<std::int64_t> steps_of(const Observer& observer, std::string_view name) {
  std::vector<std::int64_t> steps;
  for (const Observer::Point& point : observer.series(name)) steps.push_back(point.step);
  return steps;
}

TEST(Fit, FollowsGradientDescentWorkedByHand) {
  const TensorDataset data = line(5);
  double w = 0;
  std::vector<double> losses;
  for (const double mean_square : {0.5, 6.5, 16.0}) {  // of the batches {0, 1}, {2, 3} and {4}
    losses.push_back(mean_square * (w - 2) * (w - 2));
    w -= 0.01 * 2 * mean_square * (w - 2);
  }

  Probe probe;
  Observer observer;
  const FitResult result =
      probe.fit(data, {.batch_size = 2, .shuffle = false, .observer = &observer}, 0.01);
  EXPECT_EQ(result.steps, 3);
  EXPECT_EQ(result.samples_seen, 5);
  EXPECT_NEAR(result.train_loss, (2 * losses[0] + 2 * losses[1] + losses[2]) / 5, 1e-4);
  EXPECT_NEAR(probe.model.parameters()[0].value().item(), w, 1e-6);
  ASSERT_THAT(steps_of(observer, "train_loss"), ElementsAre(1, 2, 3));
  EXPECT_NEAR(observer.series("train_loss")[1].value, losses[1], 1e-4);
}

TEST(Fit, ShufflesEachEpochByTheSeed) {
  const TensorDataset data = line(20);
  const auto order = [&](std::uint64_t seed) {
    Probe probe;
    probe.fit(data, {.batch_size = 8, .epochs = 2, .seed = seed});
    return probe.seen;
  };
  const std::vector<float> seen = order(1);
  ASSERT_EQ(seen.size(), 40);
  const std::vector<float> first(seen.begin(), seen.begin() + 20);
  const std::vector<float> second(seen.begin() + 20, seen.end());
  EXPECT_THAT(first, UnorderedElementsAreArray(second));
  EXPECT_NE(first, second);
  EXPECT_EQ(seen, order(1));
  EXPECT_NE(seen, order(2));
}

TEST(Fit, TrainsSeventeenRowsAtBatchSixteenWithBatchNorm) {
  nn::Model model = nn::build_model({"linear(4) batchnorm linear(1)", {1}});
  nn::Adam optimizer(model.parameters());
  EXPECT_EQ(fit(model, optimizer, mse_loss, line(17), {.batch_size = 16}).samples_seen, 17);
}

TEST(Fit, EvaluatesBetweenEpochsInEvaluationMode) {
  Probe probe;
  Observer observer;
  const TensorDataset data = line(5);
  const auto evaluate = [&](const nn::Model& model) {
    EXPECT_FALSE(model.training());
    return Scores{{"test_loss", mean_loss(model, mse_loss, data, 4)}};
  };
  const FitResult result =
      probe.fit(data, {.batch_size = 2, .steps = 7, .evaluate = evaluate, .observer = &observer});
  EXPECT_THAT(steps_of(observer, "test_loss"), ElementsAre(3, 6, 7));
  EXPECT_EQ(probe.seen.size(), 12);  // so every step was in training mode
  EXPECT_TRUE(probe.model.training());
  EXPECT_DOUBLE_EQ(result.scores.at("test_loss"), 24);  // the mean over batches would be 39
}

TEST(Fit, StoppingEarlyLeavesTheScheduleAsItIs) {
  Probe probe;
  Observer observer;
  const FitResult result =
      probe.fit(line(4),
                {.batch_size = 2,
                 .epochs = 5,
                 .schedule = {.kind = ScheduleOptions::Kind::linear, .warmup = 0.2},
                 .stop_after_epochs = 2,
                 .observer = &observer},
                0.008);
  EXPECT_EQ(result.steps, 4);
  std::vector<float> rates;
  for (const Observer::Point& point : observer.series("lr")) rates.push_back(float(point.value));
  EXPECT_THAT(rates, ElementsAre(0.004F, 0.008F, 0.008F, 0.007F));
}

TEST(Fit, MicroBatchesGiveTheWholeBatchsResult) {
  const TensorOptions exact{DType::float64};
  const TensorDataset data(normal({25, 3}, 0, 1, RandomStream(1), exact),
                           normal({25, 2}, 0, 1, RandomStream(2), exact));
  const auto outcome = [&](std::int64_t micro_batch_size) {
    nn::Model model =
        nn::build_model({"linear(6) relu dropout(0.3) linear(2)", {3}}, {.dtype = exact.dtype});
    nn::Sgd optimizer(model.parameters(), {.lr = 0.1, .momentum = 0.9});
    const FitResult result = fit(
        model, optimizer, make_loss("mse"), data,
        {.batch_size = 11, .micro_batch_size = micro_batch_size, .epochs = 2, .clip_norm = 0.5});
    std::vector<double> numbers = model.parameters()[0].value().to_vector<double>();
    numbers.insert(numbers.end(), {result.train_loss, double(result.samples_seen)});
    return numbers;
  };
  for (const std::int64_t size : {1, 4, 10, 11}) {
    EXPECT_THAT(outcome(size), ::testing::Pointwise(::testing::DoubleNear(1e-14), outcome(0)));
  }

  nn::Model model = nn::build_model({"linear(4) batchnorm linear(1)", {1}});
  nn::Adam optimizer(model.parameters());
  EXPECT_EQ(fit(model, optimizer, make_loss("mse"), line(5), {.micro_batch_size = 2}).steps, 1);
}

TEST(Fit, MicroBatchesWeighClassesOverTheWholeBatch) {
  nn::Model model([](const nn::Scope& scope) {
    return [bias = scope.parameter("bias", {2}, nn::init::constant(0))](const Var& x) {
      return x + bias;
    };
  });
  nn::Sgd optimizer(model.parameters(), {.lr = 1});
  const Batch batch{zeros({4, 2}), Tensor::from<std::int64_t>({0, 0, 0, 1})};
  fit(model, optimizer, cross_entropy.with({.weight = Tensor::from<float>({1, 19})}), batch,
      {.micro_batch_size = 2, .steps = 1});
  EXPECT_FLOAT_EQ(model.parameters()[0].value().to_vector()[1], 19.0F / 22 - 0.5F);
}

// Sorted by class, so that some parts have no weight at all.
Batch sorted_classes() {
  return {normal({9, 4}, 0, 1, RandomStream(1), {DType::float64}),
          Tensor::from<std::int64_t>({0, 0, 0, 0, 1, 1, 2, 2, 2})};
}

TEST(Fit, MicroBatchesGiveTheWholeBatchsResultForWeightedLosses) {
  for (const auto& entry : testing::weighted_losses({DType::float64})) {
    const auto outcome = [&](std::int64_t micro_batch_size) {
      nn::Model model =
          nn::build_model({"linear(6) dropout(0.3) linear(3)", {4}}, {.dtype = DType::float64});
      nn::Sgd optimizer(model.parameters(), {.lr = 0.1});
      const FitResult result = fit(model, optimizer, entry.second, sorted_classes(),
                                   {.micro_batch_size = micro_batch_size, .steps = 3});
      std::vector<double> numbers = model.parameters()[0].value().to_vector<double>();
      numbers.push_back(result.train_loss);
      return numbers;
    };
    for (const std::int64_t size : {1, 2, 5}) {
      EXPECT_THAT(outcome(size), ::testing::Pointwise(::testing::DoubleNear(1e-14), outcome(0)))
          << entry.first;
    }
  }
}

TEST(Evaluate, GivesAWeightedLossOfAllRowsAtAnyBatchSize) {
  const nn::Model model = nn::build_model({"linear(3)", {4}}, {.dtype = DType::float64});
  const auto [x, y] = sorted_classes();
  for (const auto& [name, loss] : testing::weighted_losses({DType::float64})) {
    for (const std::int64_t size : {1, 2, 4, 64}) {
      EXPECT_NEAR(mean_loss(model, loss, TensorDataset(x, y), size),
                  loss(model(x), y).item<double>(), 1e-14)
          << name;
    }
  }
}

TEST(Fit, AMicroBatchTakesOneForwardPassAndOneGradientOfItsLoss) {
  const auto counts_for = [](const Loss& loss) {
    nn::Model model = nn::build_model({"linear(3)", {4}}, {.dtype = DType::float64});
    nn::Sgd optimizer(model.parameters());
    testing::KernelCounts counts;
    fit(model, optimizer, loss, sorted_classes(), {.micro_batch_size = 3, .steps = 1});
    return std::array{counts.of<kernels::CrossEntropyWithGradient>(),
                      counts.of<kernels::CrossEntropy>(),
                      counts.of<kernels::CrossEntropyGradient>()};
  };
  EXPECT_THAT(counts_for(cross_entropy), ElementsAre(3, 0, 0));
  EXPECT_THAT(counts_for(cross_entropy.with({.ignore_index = 0})), ElementsAre(0, 3, 3));
}

TEST(Fit, ClipsGradients) {
  for (const FitOptions& options : {FitOptions{.clip_value = 0.5}, FitOptions{.clip_norm = 0.5}}) {
    Probe probe;
    probe.fit(line(5), options, 1);
    EXPECT_FLOAT_EQ(probe.model.parameters()[0].value().item(), 0.5);
  }
}

TEST(Evaluate, AveragesOverSamplesForEachKindOfTarget) {
  const nn::Model identity([](const nn::Scope&) { return [](const Var& x) { return x; }; });
  const Tensor logits = Tensor::from<float>({2, 0, 0, 2, 2, 0}, {3, 2});
  const Scores scores =
      evaluate(identity, make_loss("cross-entropy"),
               TensorDataset(logits, Tensor::from<std::int64_t>({0, 1, 1})), {.batch_size = 2});
  EXPECT_NEAR(scores.at("test_loss"), std::log1p(std::exp(-2)) + 2.0 / 3, 1e-6);
  EXPECT_DOUBLE_EQ(scores.at("test_accuracy"), 2.0 / 3);

  const auto accuracy = [&](const Tensor& x, const std::vector<float>& y) {
    const TensorDataset data(x, Tensor::from(y, x.shape()));
    return evaluate(identity, make_loss("bce"), data, {.batch_size = 2}).at("test_accuracy");
  };
  EXPECT_DOUBLE_EQ(accuracy(logits, {0, 1, 1, 0, 0.9F, 0.1F}), 1.0 / 3);
  EXPECT_DOUBLE_EQ(accuracy(Tensor::from<float>({0.2F, -1, 3}, {3, 1}), {1, 0, 0}), 2.0 / 3);

  EXPECT_EQ(evaluate(identity, make_loss("mse"), line(4), {.classification = false}),
            (Scores{{"test_loss", 3.5}}));
}

TEST(Evaluate, NamesItsScoresAfterTheSplit) {
  const nn::Model identity([](const nn::Scope&) { return [](const Var& x) { return x; }; });
  const TensorDataset data(Tensor::from<float>({1, -1}, {2, 1}), ones({2, 1}));
  EXPECT_EQ(evaluate(identity, mse_loss, data, {.split = "validation"}),
            (Scores{{"validation_accuracy", 0.5}, {"validation_loss", 2}}));
}

TEST(Evaluate, RunsInEvaluationModeAndLeavesTheModelAsItIs) {
  nn::Model model = nn::build_model({"linear(4) batchnorm dropout(0.5) linear(1)", {1}});
  const TensorDataset data = line(6);
  const double loss = mean_loss(model, mse_loss, data);
  EXPECT_TRUE(model.training());
  EXPECT_EQ(model.state_dict().at("1.num_batches_tracked").item<std::int64_t>(), 0);

  const auto [x, y] = Loader(data, {.batch_size = 6}).epoch(0)[0];
  model.eval();
  EXPECT_FLOAT_EQ(loss, mse_loss(model(x), y).item());
}

TEST(Fit, WatchesTheValidationLossIfThereIsOne) {
  const testing::TempFolder folder;
  double evaluations = 0;
  FitOptions options{.epochs = 9, .stop_after_epochs = 2, .patience = 2};
  options.evaluate = [&](const nn::Model&) {
    ++evaluations;
    return Scores{{"validation_loss", evaluations}, {"test_loss", -evaluations}};
  };
  options.checkpoint = {.file = folder / "checkpoint", .resume = true};
  EXPECT_EQ(Probe().fit(line(4), options).best_step, 1);

  options.stop_after_epochs = 0;
  options.monitor.score = "test_loss";
  EXPECT_THAT([&] { Probe().fit(line(4), options); },
              fails_with("was lowest validation_loss, and is now lowest test_loss"));
  options.monitor.score = "";
  EXPECT_EQ(Probe().fit(line(4), options).steps, 3);
}

TEST(Fit, ATimeLimitEndsAnEndlessRun) {
  Probe probe;
  const FitResult result =
      probe.fit(line(4), {.steps = 1'000'000'000'000, .time_limit_seconds = 1e-12});
  EXPECT_EQ(result.steps, 1);
  EXPECT_EQ(result.stop_reason, StopReason::time_limit);
  EXPECT_TRUE(std::isfinite(result.step_ms));
}

TEST(Fit, ALossThatIsNotFiniteStopsTheRunAndKeepsTheRecords) {
  const testing::TempFolder folder;
  Observer observer(folder / "metrics.csv");
  const Tensor x = Tensor::from<float>({1, 1, std::numeric_limits<float>::quiet_NaN()}, {3, 1});
  Probe probe;
  EXPECT_THAT(
      [&] {
        probe.fit(TensorDataset(x, ones({3, 1})),
                  {.batch_size = 1, .epochs = 2, .shuffle = false, .observer = &observer});
      },
      fails_with("diverged", "step 3"));
  EXPECT_EQ(folder.read("metrics.csv"),
            "step,epoch,lr,train_loss\n1,0.333333333,0,1\n2,0.666666667,0,1\n");
}

TEST(Fit, RefusesBadOptions) {
  Probe probe;
  EXPECT_THAT([&] { probe.fit(line(4), {.epochs = 0}); }, fails_with("epochs", "0"));
  EXPECT_THAT([&] { probe.fit(line(4), {.steps = -3}); }, fails_with("steps", "-3"));
  EXPECT_THAT([&] { probe.fit(line(4), {.batch_size = 0}); }, fails_with("batch"));
  EXPECT_THAT([&] { probe.fit(line(4), {.schedule = {.warmup = NAN}}); }, fails_with("warmup"));
  EXPECT_THAT([&] { probe.fit(line(4), {.clip_norm = -1}); }, fails_with("clip_norm", "-1"));
  EXPECT_THAT([&] { probe.fit(line(4), {.checkpoint = {.every = 2}}); }, fails_with("file"));
  EXPECT_THAT(probe.seen, IsEmpty());
}

TEST(Fit, WarmStepsTakeNoMemoryFromTheSystem) {
  const auto allocations = [](std::int64_t steps) {
    Context context;
    nn::Model model = nn::build_model({"linear(8) relu linear(3)", {5}});
    nn::Adam optimizer(model.parameters());
    fit(model, optimizer, mse_loss, Batch{ones({4, 5}), ones({4, 3})}, {.steps = steps});
    return context.memory().system_allocations;
  };
  EXPECT_EQ(allocations(3), allocations(50));
}

TEST(Recipe, OptimizersAndLossesComeByName) {
  const nn::Model model = nn::build_model({"linear(1)", {1}});
  EXPECT_EQ(make_optimizer(model, {.name = "rmsprop"}).lr(), 0.01);
  EXPECT_EQ(make_optimizer(model, {.name = "sgd", .lr = 0.5}).lr(), 0.5);
  EXPECT_THAT([&] { make_optimizer(model, {.name = "lion"}); }, fails_with("lion", "adamw"));

  EXPECT_FLOAT_EQ(make_loss("mse")(zeros({1, 2}), ones({1, 2})).item(), 1);
  EXPECT_FLOAT_EQ(make_loss("mse", nn::Output::sigmoid)(zeros({1, 2}), ones({1, 2})).item(), 0.25);
  EXPECT_THAT([] { make_loss("hinge"); }, fails_with("hinge", "cross-entropy"));
}

}  // namespace
}  // namespace reel
