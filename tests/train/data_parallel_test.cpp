// A loop of one's own, on several ranks.
#include "reel/autograd/functional.h"
#include "reel/autograd/ops.h"
#include "reel/autograd/tape.h"
#include "reel/core/stopwatch.h"
#include "reel/core/thread_state.h"
#include "reel/kernels/tensors.h"
#include "reel/nn/description.h"
#include "reel/nn/layers.h"

#include "support/errors.h"
#include "support/tensors.h"
#include "train/on_ranks.h"

namespace reel::testing {
namespace {

class Replicas : public OnRanks {
 protected:
  /// Parameters "0", "1", ... of one element each, all 1. The model multiplies by the first.
  nn::Model scalars(int count) const {
    const auto build = [=](const nn::Scope& scope) -> nn::Layer {
      std::vector<Parameter> all;
      all.reserve(count);
      for (int i = 0; i < count; ++i) {
        all.push_back(scope.parameter(std::to_string(i), {1}, nn::init::constant(1)));
      }
      return [all](const Var& x) { return x * all[0]; };
    };
    return nn::Model(build, {.device = device});
  }

  /// The last rank gets `last`, the one before it `others`, and the rest no rows. A single worker
  /// gets both.
  Batch dealt(std::vector<float> others, const std::vector<float>& last) const {
    const Shard shard = shard_of(options);
    if (shard.index + 2 != shard.count && shard.count != 1) others.clear();
    if (is_last()) others.insert(others.end(), last.begin(), last.end());
    return {floats(others, {std::ssize(others), 1}).to(device)};
  }

  void expect_gradient(const Parameter& parameter, double expected) const {
    EXPECT_EQ(parameter.has_grad(), has_gradients());
    if (parameter.has_grad()) {
      EXPECT_NEAR(parameter.grad().item(), expected, 1e-5);
    }
  }
};
INSTANTIATE_TEST_SUITE_P(, Replicas, both_strategies(), strategy_name);

const Loss mean_output = [](const Var& output, const Var&) { return mean(output); };

TEST_P(Replicas, WeighTheirGradientsByRowsAndMayHaveNone) {
  nn::Model model = scalars(1);
  nn::Sgd optimizer(model.parameters(), {.lr = 1});
  DataParallel parallel(model, optimizer, options);

  const GlobalLoss loss = parallel.backward(dealt({1, 1, 1}, {5}), mean_output);
  EXPECT_EQ(loss.mean, 2);
  EXPECT_EQ(loss.rows, 4);
  expect_gradient(model.parameters()[0], 2);

  parallel.backward(dealt({}, {7}), mean_output);
  expect_gradient(model.parameters()[0], 2 + 7);
  parallel.step();
  EXPECT_EQ(model.parameters()[0].value().item(), 1 - 9);
}

TEST_P(Replicas, SumSharedParametersAndSkipFrozenAndUnusedOnes) {
  nn::Model model = scalars(5);
  std::vector<Parameter> all = model.parameters();
  all.emplace_back(ones({1}, {.device = device}));
  const auto [shared, frozen, unused, rare, plain, outside] =
      std::tie(all[0], all[1], all[2], all[3], all[4], all[5]);
  frozen.set_requires_grad(false);
  nn::Sgd optimizer(all, {.lr = 1, .weight_decay = 0.5});
  DataParallel parallel(model, optimizer, options);

  // Only a part that holds the 5 meets `rare`.
  const auto loss = [&all](const Batch& part) {
    const Var y = part.x * all[0] * all[4] * all[1] * all[0] * all[5];
    return mean(part.x.item() == 5 ? y * all[3] : y);
  };
  parallel.backward(dealt({1, 1, 1}, {5}), loss, /*micro_batch_size=*/1);
  expect_gradient(shared, 4);
  expect_gradient(plain, 2);
  expect_gradient(outside, 2);
  expect_gradient(rare, 1.25);
  EXPECT_FALSE(frozen.has_grad() || unused.has_grad());

  frozen.set_requires_grad(true);
  parallel.backward(dealt({1}, {3}), loss, 1);
  expect_gradient(frozen, 2);
  expect_gradient(rare, 1.25);
  parallel.step();
  EXPECT_EQ(frozen.value().item(), 1 - 2.5);
  EXPECT_EQ(unused.value().item(), 1);
}

TEST_P(Replicas, TakeTheVarianceOfLargeNumbersOverTheGlobalBatch) {
  for (const bool global : {true, false}) {  // a single row cannot do without the others
    nn::Model model([](const nn::Scope& scope) { return nn::BatchNorm(scope, 1, {.momentum = 1}); },
                    {.device = device});
    nn::Sgd optimizer(model.parameters());
    options.global_batch_norm = global;
    DataParallel parallel(model, optimizer, options);
    const auto loss = parallel.backward(dealt({40000, 40001, 40002}, {40003}),
                                        [](const Var& y, const Var&) { return mean(y * y); });
    EXPECT_NEAR(loss.mean, 1, 1e-4);
    EXPECT_EQ(model.state_dict().at("running_mean").item(), 40001.5);
    EXPECT_FLOAT_EQ(model.state_dict().at("running_var").item() * 3 / 4, 1.25);
    EXPECT_EQ(model.state_dict().at("num_batches_tracked").item(), 1);
  }
}

TEST_P(Replicas, KeepTheFirstWorkersStatisticsIfTheyAreNotGlobal) {
  nn::Model model([](const nn::Scope& scope) { return nn::BatchNorm(scope, 1, {.momentum = 1}); },
                  {.device = device});
  nn::Sgd optimizer(model.parameters());
  options.global_batch_norm = false;
  DataParallel parallel(model, optimizer, options);
  parallel.backward(dealt({1, 3}, {10, 30}), mean_output);
  const bool one_worker = has_server() && ranks.size() == 2;
  EXPECT_EQ(model.state_dict().at("running_mean").item(), one_worker ? 11 : 2);
}

TEST_P(Replicas, RefuseATapeInsideBackward) {
  nn::Model model = scalars(1);
  nn::Sgd optimizer(model.parameters());
  const ScopedValue alone(this_thread_state.rehearsing, true);  // the error would end a real job
  DataParallel parallel(model, optimizer, {.ranks = ranks});
  const auto again = [&](const Tensor& dy, std::span<const Gradient>) {
    Tape inner;
    inner.backward(model(dy), dy);
  };
  const auto loss = [&](const Batch& batch) {
    const Var y = model(batch.x);
    return record("again", y.value(), {y}, again);
  };
  EXPECT_THAT([&] { parallel.backward({ones({1}, {.device = device})}, loss); },
              fails_with("a tape of its own"));
}

TEST_P(Replicas, StartFromTheFirstRanksWeightsAndMomentum) {
  const auto trained = [&](std::uint64_t seed, const ParallelOptions& how) {
    nn::Model model = nn::build_model({"linear(3)", {1}}, {.seed = seed, .device = device});
    nn::Sgd optimizer(model.parameters(), {.lr = 0.1, .momentum = 0.9});
    const Batch first{full({1, 1}, double(seed + 1), {.device = device})};
    DataParallel(model, optimizer, {}).backward(first, mean_output);
    optimizer.step();
    DataParallel parallel(model, optimizer, how);
    parallel.backward(
        how.ranks.size() == 1 ? Batch{floats({2, 3}, {2, 1}).to(device)} : dealt({2}, {3}),
        mean_output);
    parallel.step();
    return model.state_dict();
  };
  expect_weights(trained(ranks.rank(), options), trained(0, {}), 1e-6);
}

// The second parameter's gradient is complete before the op's backward function begins. That calls
// nothing but kernels, and goes on until the sum is there.
TEST_P(Replicas, ExchangeGradientsWhileKernelsRun) {
  if (has_server() || device.is_cuda()) GTEST_SKIP() << "the sum must arrive in place";
  Parameter early;
  Parameter late;
  nn::Model model([&](const nn::Scope& scope) {
    early = scope.parameter("early", {1}, nn::init::constant(1));
    late = scope.parameter("late", {400'000}, nn::init::constant(1));
    return nn::Sequential{};
  });
  nn::Sgd optimizer(model.parameters());
  DataParallel parallel(model, optimizer, options);

  const Context threads({.threads = 1 + ranks.rank() % 2});
  bool arrived = false;
  const auto wait = [&](const Tensor& dy, std::span<const Gradient> inputs) {
    const std::span<const float> gradient(late.grad().data<float>(), late.grad().numel());
    for (const Stopwatch clock; !arrived && clock.seconds() < 60;) {
      relu(zeros({100'000}));
      arrived = std::ranges::all_of(gradient, [](float value) { return value > 0.99; });
    }
    inputs[0].add(dy);
  };
  parallel.backward({ones({1, 1})}, [&](const Batch& batch) {
    const Var x = batch.x * early;
    return sum(record("wait", x.value(), {x}, wait) * late);
  });
  parallel.step();
  EXPECT_TRUE(arrived);
  EXPECT_GT(parallel.cost().overlap, 0.25);
}

TEST_P(Replicas, RefuseOnEveryRankWhatOneGetsWrong) {
  nn::Model model = scalars(2);
  nn::Sgd optimizer(model.parameters());
  nn::Model other = scalars(is_last() ? 3 : 2);
  nn::Sgd others(other.parameters());
  EXPECT_THAT([&] { DataParallel(other, others, options); }, fails_with("the model's layout"));

  DataParallel parallel(model, optimizer, options);
  EXPECT_THAT([&] { parallel.backward({}, mean_output); }, fails_with("no rows on any rank"));
  if (has_server()) {
    const Batch batch{ones({2, 1}, {.device = device})};
    EXPECT_THAT([&] { parallel.backward(batch, mean_output); }, fails_with("it has 2 rows"));
  }
  if (is_last()) model.freeze("1");
  EXPECT_THAT([&] { parallel.backward(dealt({1}, {2}), mean_output); },
              fails_with("frozen different parameters"));
}

TEST(OneReplica, GivesThePlainLoopsBits) {
  const Device device = test_device();
  const Batch batch = fake_batch({6, 4}, {.classes = 3, .device = device});
  const auto trained = [&](bool plain) {
    nn::Model model =
        nn::build_model({"linear(5) batchnorm dropout(0.3) linear(3)", {4}}, {.device = device});
    nn::Adam optimizer(model.parameters());
    DataParallel parallel(model, optimizer, {});
    for (int step = 0; step < 3; ++step) {
      Tape tape;
      if (plain) tape.backward(cross_entropy(model(batch.x), batch.y));
      if (!plain) parallel.backward(batch, cross_entropy);
      plain ? optimizer.step() : parallel.step();
    }
    return values_of(model.parameters()[0].value());
  };
  EXPECT_EQ(trained(false), trained(true));
  EXPECT_THAT([] { shard_of({.strategy = Strategy::parameter_server}); },
              fails_with("two ranks or more"));
}

}  // namespace
}  // namespace reel::testing
