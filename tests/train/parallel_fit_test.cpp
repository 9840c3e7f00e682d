// fit and evaluate on several ranks, against one process.
#include <atomic>
#include <stdexcept>

#include "reel/autograd/functional.h"
#include "reel/autograd/ops.h"
#include "reel/distributed/broadcast.h"
#include "reel/io/safetensors.h"
#include "reel/kernels/tensors.h"
#include "reel/nn/description.h"
#include "reel/train/memory.h"
#include "reel/train/named_models.h"
#include "reel/train/supervised.h"

#include "support/errors.h"
#include "support/temp_folder.h"
#include "train/on_ranks.h"
#include "train/weighted_losses.h"

namespace reel::testing {
namespace {

// In batches of 11, the last has 3 rows: one of four ranks gets none.
constexpr std::int64_t rows = 47;
constexpr const char* small_net = "flatten linear(6) batchnorm relu dropout(0.2) linear(3)";

/// Small random pictures, which augmentation makes brighter or darker.
class Pictures final : public Dataset {
 public:
  explicit Pictures(std::uint64_t seed = 0) : seed_(seed) {}

  std::int64_t size() const override { return rows; }
  Batch empty_batch(std::int64_t count, Device device) const override {
    return {Tensor::empty({count, 1, 4, 4}, {.device = device}),
            Tensor::empty({count}, {DType::int64, device})};
  }
  std::uint64_t fingerprint() const override { return seed_; }

  mutable std::atomic<int> reads = 0;

 private:
  void fill(const Batch& batch, std::span<const std::int64_t> numbers) const override {
    for (std::size_t i = 0; i < numbers.size(); ++i, ++reads) {
      RandomSequence random(RandomStream(seed_) / numbers[i]);
      for (float& pixel : pixels(batch, i)) pixel = static_cast<float>(random.uniform());
      batch.y.data<std::int64_t>()[i] = random.below(3);
    }
  }
  void fill_augmented(const Batch& batch, std::span<const std::int64_t> numbers,
                      std::span<const RandomStream> streams) const override {
    fill(batch, numbers);
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      const auto light = static_cast<float>(RandomSequence(streams[i]).uniform());
      for (float& pixel : pixels(batch, i)) pixel += light;
    }
  }
  static std::span<float> pixels(const Batch& batch, std::size_t row) {
    return {batch.x.data<float>() + 16 * row, 16};
  }

  std::uint64_t seed_;
};

class ParallelFit : public OnRanks {
 protected:
  struct Outcome {
    FitResult result;
    Weights weights;
  };

  static nn::Model build(const char* description, Device where) {
    return nn::build_model({description, {1, 4, 4}}, {.device = where});
  }
  static nn::Sgd momentum_sgd(const nn::Model& model) {
    return nn::Sgd(model.parameters(), {.lr = 0.01, .momentum = 0.9, .weight_decay = 1e-3});
  }

  FitOptions twenty_steps(const ParallelOptions& how) const {
    return {.batch_size = 11,
            .steps = 20,
            .evaluate =
                [this, how](const nn::Model& model) {
                  return evaluate(model, cross_entropy, test_data,
                                  {.batch_size = 9, .parallel = how});
                },
            .parallel = how};
  }

  Outcome run(const char* description, const FitOptions& how,
              const Loss& loss = cross_entropy) const {
    nn::Model model = build(description, device);
    nn::Sgd optimizer = momentum_sgd(model);
    return {fit(model, optimizer, loss, data, how), model.state_dict()};
  }

  void expect_alike(const Outcome& actual, const Outcome& expected, double tolerance) const {
    expect_weights(actual.weights, expected.weights, tolerance);
    EXPECT_NEAR(actual.result.train_loss, expected.result.train_loss, tolerance);
    EXPECT_EQ(actual.result.samples_seen, expected.result.samples_seen);
    for (const auto& [name, score] : expected.result.scores) {
      EXPECT_NEAR(actual.result.scores.at(name), score, tolerance) << name;
    }
  }

  Pictures data, test_data{1};
  TempFolder folder;  // each rank's own, as on machines that share no files
};
INSTANTIATE_TEST_SUITE_P(, ParallelFit, both_strategies(), strategy_name);

TEST_P(ParallelFit, AgreesWithOneProcessAfterTwentySteps) {
  // On the CPU, the wide layer travels in place and in several chunks. The activations are smooth,
  // since in float32 a rounding may tip a kink, which the next steps then magnify.
  const char* net = device.is_cuda() ? "conv(2) batchnorm tanh dropout(0.1) flatten linear(3)"
                                     : "conv(8, padding=1) batchnorm silu dropout(0.1) flatten "
                                       "linear(300) batchnorm tanh dropout(0.3) linear(3)";
  const Outcome together = run(net, twenty_steps(options));
  expect_alike(together, run(net, twenty_steps({})), 1e-4);

  const StepCost& cost = together.result.parallel;
  EXPECT_GT(cost.compute_ms * cost.communication_ms * cost.waiting_ms, 0);
  EXPECT_GT(together.result.examples_per_second, 0);
  const std::int64_t bytes = 4 * build(net, device).parameter_count();
  if (has_server()) {
    EXPECT_EQ(cost.bytes_sent, bytes * (ranks.size() - 1));
  }
}

TEST_P(ParallelFit, ClipsTheWholeGradientOfAllMicroBatches) {
  const char* net = "flatten linear(6) relu dropout(0.2) linear(3)";
  FitOptions how = twenty_steps({});
  how.steps = 6;
  how.clip_value = 0.05;
  how.clip_norm = 0.1;
  const Outcome alone = run(net, how);
  how.parallel = options;
  how.micro_batch_size = 2;
  expect_alike(run(net, how), alone, 1e-6);
}

TEST_P(ParallelFit, WeighsClassesOverTheGlobalBatch) {
  const char* net = "flatten dropout(0.2) linear(3)";
  for (const auto& [name, loss] : weighted_losses({.device = device})) {
    SCOPED_TRACE(name);
    const Outcome alone = run(net, {.batch_size = 22, .steps = 2}, loss);
    for (const std::int64_t part : {0, 3}) {
      const FitOptions how{
          .batch_size = 22, .micro_batch_size = part, .steps = 2, .parallel = options};
      expect_alike(run(net, how, loss), alone, 1e-5);
    }

    // In batches of 2, some ranks never get a row.
    const nn::Model model = build(net, device);
    const double whole = mean_loss(model, loss, data, rows);
    for (const std::int64_t size : {2, 9}) {
      const Scores scores = evaluate(model, loss, data, {.batch_size = size, .parallel = options});
      EXPECT_NEAR(scores.at("test_loss"), whole, 1e-5);
    }
  }
}

TEST_P(ParallelFit, AgreesToElevenDigitsInFloat64) {
  const auto trained = [&](const ParallelOptions& how) {
    nn::Model model = nn::build_model(
        {"conv(3, padding=1) batchnorm relu maxpool(2) flatten dropout(0.2) linear(3)", {1, 4, 4}},
        {.dtype = DType::float64, .device = device});
    nn::Sgd optimizer = momentum_sgd(model);
    const auto [x, y] = fake_batch({7, 1, 4, 4}, {.classes = 3});
    fit(model, optimizer, cross_entropy, Batch{cast(x, DType::float64), y},
        {.steps = device.is_cuda() ? 3 : 20, .parallel = how});
    return model.state_dict();
  };
  expect_weights(trained(options), trained({}), 1e-11);
}

TEST_P(ParallelFit, ReadsEachRowOnOneRank) {
  FitOptions how = twenty_steps(options);
  how.steps = 5;
  run(small_net, how);
  EXPECT_EQ(data.reads, 4 * shard_of(options).size(11) + shard_of(options).size(3));
  EXPECT_EQ(ranks.sum(data.reads), rows);
  EXPECT_EQ(ranks.sum(test_data.reads), rows);
}

TEST_P(ParallelFit, SavesAModelThatGivesTheLoggedScore) {
  for (const bool global : {true, false}) {
    options.global_batch_norm = global;
    Observer observer;
    FitOptions how = twenty_steps(options);
    how.steps = 5;
    how.checkpoint.file = folder / (global ? "global" : "local");
    how.observer = &observer;
    how.micro_batch_size = 3;  // of which the ranks have different numbers
    const Outcome outcome = run(small_net, how);
    expect_weights(outcome.weights, outcome.weights, 0);
    EXPECT_EQ(std::filesystem::exists(how.checkpoint.file), is_first());
    EXPECT_EQ(observer.series("test_loss").size(), is_first() ? 1U : 0U);
    if (!is_first()) continue;

    nn::Model saved = build(small_net, device);
    const TensorFile file = load_safetensors(how.checkpoint.file);
    Weights weights = saved.state_dict();
    for (auto& [name, weight] : weights) weight = file.tensors.at("model." + name);
    saved.load_state_dict(weights);
    saved.eval();
    EXPECT_NEAR(mean_loss(saved, cross_entropy, test_data), observer.series("test_loss")[0].value,
                1e-6);
  }
}

TEST_P(ParallelFit, ResumesWithOtherRanksAndAnotherStrategy) {
  const auto leg = [&](const ParallelOptions& how, const char* file, std::int64_t steps) {
    FitOptions legs = twenty_steps(how);
    legs.steps = steps;
    legs.checkpoint = {.file = folder / file, .every = 2, .resume = true};
    return run(small_net, legs);
  };
  leg(options, "same", 3);
  expect_alike(leg(options, "same", 7), leg(options, "unbroken", 7), 0);

  if (is_first()) leg({}, "mixed", 2);
  const Strategy other = has_server() ? Strategy::allreduce : Strategy::parameter_server;
  leg({.ranks = ranks, .strategy = other}, "mixed", 4);
  const Outcome mixed = leg(options, "mixed", 7);
  EXPECT_EQ(mixed.result.resumed_steps, 4);
  expect_alike(mixed, leg({}, "alone", 7), 1e-5);
  EXPECT_THAT([&] { leg(options, "mixed", 6); }, fails_with("cannot resume", "7 steps"));
}

TEST_P(ParallelFit, StopsEverywhereForOneRanksSignalOrClock) {
  FitOptions how = twenty_steps(options);
  if (is_last()) how.interrupted = [calls = 0]() mutable { return ++calls == 3; };
  FitResult result = run(small_net, how).result;
  EXPECT_EQ(result.stop_reason, StopReason::interrupted);
  EXPECT_EQ(result.steps, 3);

  how.interrupted = {};
  if (is_last()) how.time_limit_seconds = 1e-9;
  result = run(small_net, how).result;
  EXPECT_EQ(result.stop_reason, StopReason::time_limit);
  EXPECT_EQ(result.steps, 1);
}

TEST_P(ParallelFit, FollowsTheFirstRanksScores) {
  const auto outcome = [&](const ParallelOptions& parallel, double trend) {
    FitOptions how = twenty_steps(parallel);
    how.evaluate_every = 1;
    how.evaluate = [calls = 0, trend](const nn::Model&) mutable {
      ++calls;
      return Scores{{"test_loss", 10 + trend * std::abs(calls - 4) + (calls == 2 ? 5 : 0)}};
    };
    how.schedule = {.kind = ScheduleOptions::Kind::plateau, .patience = 0};
    how.patience = 2;
    return run(small_net, how);
  };
  const Outcome together = outcome(options, is_first() ? 1 : -1);
  EXPECT_EQ(together.result.stop_reason, StopReason::early_stopping);
  EXPECT_EQ(together.result.best_step, 4);
  expect_alike(together, outcome({}, 1), 1e-5);
}

TEST_P(ParallelFit, FailsEverywhereForOneRanksNan) {
  const Loss loss = [this, calls = 0](const Var& logits, const Var& target) mutable {
    return cross_entropy(logits, target) + (is_last() && ++calls == 2 ? NAN : 0);
  };
  FitOptions how = twenty_steps(options);
  how.log_every = 100;
  EXPECT_THAT([&] { run(small_net, how, loss); }, fails_with("loss is nan", "step 2"));
}

TEST_P(ParallelFit, FailsEverywhereWhateverTheFirstRankThrows) {
  using ::testing::ThrowsMessage;
  EXPECT_THAT([&] { on_first_rank(ranks, [] { throw std::out_of_range("too far"); }); },
              ThrowsMessage<std::exception>("too far"));
  EXPECT_THROW(on_first_rank(ranks, [] { throw Error(""); }), Error);
  EXPECT_ANY_THROW(on_first_rank(ranks, [] { throw 1; }));
}

TEST_P(ParallelFit, FailsEverywhereIfACheckpointCannotBeWritten) {
  std::filesystem::create_directory(folder / "run");
  FitOptions how = twenty_steps(options);
  how.checkpoint = {.file = folder / "run" / "checkpoint", .every = 2};
  how.interrupted = [&] {
    std::error_code busy;
    std::filesystem::rename(folder / "run", folder / "moved", busy);
    return false;
  };
  EXPECT_THAT([&] { run(small_net, how); }, fails_with("checkpoint"));
  EXPECT_EQ(ranks.sum(1), ranks.size());
}

TEST_P(ParallelFit, RefusesRanksThatDisagree) {
  FitOptions how = twenty_steps(options);
  if (is_last()) how.steps = 21;
  EXPECT_THAT([&] { run(small_net, how); }, fails_with("steps is 20 on rank 0 but 21"));

  nn::Model model = build(small_net, device);
  nn::Sgd optimizer = momentum_sgd(model);
  EXPECT_THAT(
      [&] {
        fit(model, optimizer, cross_entropy, is_last() ? test_data : data, twenty_steps(options));
      },
      fails_with("disagree", "training data"));
}

TEST_P(ParallelFit, TakesTheMemoryThatItsDryRunDid) {
  FitOptions how = twenty_steps(options);
  how.steps = 7;
  Context own({.threads = 1});
  const std::int64_t predicted = peak_bytes(device, [&](Device twin) {
    nn::Model model = build(small_net, twin);
    nn::Sgd optimizer = momentum_sgd(model);
    rehearse_fit(model, optimizer, cross_entropy, data, rows, how);
  });
  run(small_net, how);
  EXPECT_EQ(own.memory(device).peak, predicted);
}

// Rows of five numbers begin in the middle of a block of random bits.
TEST_P(ParallelFit, MakesOnlyItsOwnRowsOfFakeData) {
  const char* net = "linear(4) batchnorm linear(3)";
  const TrainingData fake = fake_data(net, {5});
  for (const char* loss : {"cross-entropy", "mse"}) {
    Recipe recipe = recipe_for(net, fake);
    recipe.loss = loss;
    recipe.optimizer = {.name = "sgd", .lr = 0.1};
    recipe.fit = {.batch_size = 7, .steps = 2};
    const auto trained = [&] {
      nn::Model model = make_model(recipe, fake, {.device = device});
      return Outcome{train(model, recipe, fake), model.state_dict()};
    };
    const Outcome alone = trained();
    recipe.fit.parallel = options;
    expect_alike(trained(), alone, 1e-5);

    const std::int64_t peak = peak_bytes(recipe, fake, device);
    recipe.fit.batch_size = 7000;
    EXPECT_EQ(peak_bytes(recipe, fake, device) == peak, has_server() && is_first());
  }
}

}  // namespace
}  // namespace reel::testing
