// What only the simulator can arrange or observe.
#include <barrier>
#include <cstdlib>
#include <thread>

#include <cuda_runtime_api.h>

#include "reel/autograd/functional.h"
#include "reel/bag/bagging.h"
#include "reel/core/error.h"
#include "reel/data/loader.h"
#include "reel/nn/clip.h"
#include "reel/nn/description.h"
#include "reel/train/named_models.h"
#include "reel/train/replay.h"
#include "reel/train/supervised.h"

#include "data/made_rows.h"
#include "fixture.h"
#include "simulator/queries.h"
#include "support/errors.h"
#include "tiny_chess.h"

namespace reel::testing {
namespace {

constexpr std::int64_t megabyte = 1 << 20;

class SmallGpu : public ::testing::Test {
 protected:
  ~SmallGpu() override { sim::set_memory_capacity(old_capacity_); }

  Tensor megabytes(std::int64_t count) const {
    return Tensor::empty({count * megabyte}, {DType::uint8, gpu});
  }

  Context context{{.threads = 1}};
  Device gpu = Device::cuda();

 private:
  std::int64_t old_capacity_ = sim::set_memory_capacity(10 * megabyte);
};

TEST_F(SmallGpu, CachedBlocksMakeRoomBeforeAnAllocationFails) {
  megabytes(6);
  EXPECT_EQ(context.memory(gpu).cached, 6 * megabyte);
  const Tensor held = megabytes(7);
  EXPECT_EQ(context.memory(gpu).cached, 0);
  EXPECT_THROW(megabytes(4), OutOfMemory);
  EXPECT_NO_THROW(megabytes(1));
}

TEST_F(SmallGpu, CublasWorksInThePoolWhereADryRunCountsIt) {
  for (const Device device : {gpu, gpu.dry_run()}) {
    const Tensor x = ones({64, 64}, {.device = device});
    matmul(x, x);
  }
  EXPECT_GT(context.memory(gpu).peak, 3 * 64 * 64 * sizeof(float));
  EXPECT_EQ(context.memory(gpu.dry_run()).peak, context.memory(gpu).peak);
}

class FlawedGpu : public ::testing::Test {
 protected:
  ~FlawedGpu() override {
    sim::set_flaw(sim::Flaw::none);
    sim::set_generation(9);
    EXPECT_EQ(Device::parse("auto"), Device::cuda());
    EXPECT_EQ(describe(Device::cpu()), "cpu (1 thread)");
  }

  static void expect_refused(const std::string& reason) {
    EXPECT_EQ(Ranks().device("auto"), Device::cpu());
    EXPECT_THAT(describe(Device::parse("auto")),
                ::testing::AllOf(::testing::StartsWith("cpu (1 thread), since cuda:0 is not"),
                                 ::testing::HasSubstr(reason)));
    EXPECT_THAT([] { describe(Ranks().device("cuda")); }, fails_with("cuda:0", reason));
  }

  Context context{{.threads = 1}};
};

TEST_F(FlawedGpu, IsPassedOverWithTheReasonUnlessItIsAskedFor) {
  const std::pair<sim::Flaw, const char*> cases[] = {
      {sim::Flaw::driver_of_older_cuda, "the driver supports CUDA 11.8"},
      {sim::Flaw::driver_unlike_kernel_module, "does not match its module"},
      {sim::Flaw::driver_older_than_ptx, "unsupported toolchain"},
      {sim::Flaw::no_cublas, "cannot load cuBLAS: libcublas"}};
  for (const auto& [flaw, reason] : cases) {
    sim::set_flaw(flaw);
    expect_refused(reason);
  }
  sim::set_flaw(sim::Flaw::none);
  sim::set_generation(6);
  expect_refused("compute capability 6.0");
}

TEST_F(FlawedGpu, GoesUnmentionedOnAMachineWithoutADriver) {
  sim::set_flaw(sim::Flaw::no_driver);
  EXPECT_EQ(describe(Device::parse("auto")), "cpu (1 thread)");
  EXPECT_THAT([] { describe(Device::cuda()); }, fails_with("no NVIDIA driver"));
}

TEST(WarmStep, ThatAnotherThreadSpoilsInItsCaptureIsTakenPlainly) {
  const auto train = [](int spoilt_call) {
    const Context context({.threads = 1});
    nn::Model model =
        nn::build_model({"linear(4) batchnorm dropout linear(2)", {3}}, {.device = Device::cuda()});
    nn::Adam optimizer(model.parameters());
    const Loss loss = [&, calls = 0](const Var& logits, const Var& target) mutable {
      if (++calls == spoilt_call) std::thread(cudaDeviceSynchronize).join();
      return mse_loss(logits, target);
    };
    const TensorDataset data(noise({20, 3}, {}, 1), noise({20, 2}, {}, 2));
    const FitResult result = fit(model, optimizer, loss, data, {.batch_size = 4, .replay = true});
    EXPECT_EQ(result.replayed_steps, spoilt_call == 0 ? 4 : 2);
    return std::tuple(result.train_loss, optimizer.steps(),
                      model.parameters()[0].value().to_vector());
  };
  EXPECT_EQ(train(2), train(0));
}

TEST(WarmStep, NeitherAllocatesNorWaitsNorCopiesToTheHost) {
  const Context context({.threads = 1});
  const TinyChess chess({.device = Device::cuda()});
  nn::AdamW optimizer(chess.network.model.parameters());
  const Batch batch = chess.batch(0);
  for (int step = 0; step < 2; ++step) chess.step(optimizer, batch);

  const sim::Counts before = sim::counts();
  chess.step(optimizer, batch);
  const sim::Counts step = sim::counts() - before;
  EXPECT_GT(step.kernel_launches, 0);
  EXPECT_GT(step.cublas_calls, 0);
  EXPECT_EQ(step.allocations, 0);
  EXPECT_EQ(step.host_waits, 0);
  EXPECT_EQ(step.copies_to_host, 0);
}

/// What the fourth step of fit asks of CUDA, for a named model on rows that the GPU keeps.
sim::Counts cost_of_a_warm_step(std::string_view name, bool replay, std::int64_t batch_size = 0) {
  const Context context({.threads = 1});
  TrainingData data = fake_data(name);
  Recipe recipe = recipe_for(name, data);
  if (batch_size > 0) recipe.fit.batch_size = batch_size;
  Shape shape = recipe.input;
  shape.insert(0, 6 * recipe.fit.batch_size);
  const Batch rows = fake_batch(shape, {.classes = data.outputs});
  data.train = std::make_shared<TensorDataset>(rows.x, rows.y);

  std::vector<sim::Counts> after_step;
  recipe.fit.log_every = 100;
  recipe.fit.replay = replay;
  recipe.fit.interrupted = [&] {
    after_step.push_back(sim::counts());
    return after_step.size() == 4;
  };
  nn::Model model = make_model(recipe, data, {.device = Device::cuda()});
  train(model, recipe, data);
  return after_step.at(3) - after_step.at(2);
}

void expect_one_graph_launch(const sim::Counts& step) {
  EXPECT_EQ(step.graph_launches, 1);
  EXPECT_EQ(step.kernel_launches + step.cublas_calls, 0);
  EXPECT_EQ(step.allocations, 0);
  EXPECT_EQ(step.host_waits, 0);
  EXPECT_EQ(step.copies_to_host, 0);
}

TEST(WarmStep, OfFitIsOneGraphLaunchAndNothingElse) {
  const sim::Counts step = cost_of_a_warm_step("digits-mlp", true);
  expect_one_graph_launch(step);
  EXPECT_EQ(step.transfers, 0);
}

TEST(WarmStep, OfDigitsMlpIsAtMost25LaunchesWithoutAGraph) {
  const sim::Counts step = cost_of_a_warm_step("digits-mlp", false);
  RecordProperty("kernel_launches", step.kernel_launches);
  RecordProperty("cublas_calls", step.cublas_calls);
  EXPECT_EQ(step.graph_launches, 0);
  EXPECT_GT(step.kernel_launches, 0);
  EXPECT_LE(step.kernel_launches + step.cublas_calls + step.transfers, 25);
}

TEST(LargeWarmStep, OfDeepConvIsAtMost400Launches) {
  const sim::Counts step = cost_of_a_warm_step("deep-conv", false, 1);
  RecordProperty("launches", step.kernel_launches + step.cublas_calls + step.transfers);
  EXPECT_LE(step.kernel_launches + step.cublas_calls + step.transfers, 400);
}

TEST(WarmStep, TakesOneLaunchForALossWithItsGradientAndOneForTheOptimizer) {
  const Context context({.threads = 1});
  const TensorOptions on_gpu{.device = Device::cuda()};
  const std::vector parameters{Parameter(ones({4, 3}, on_gpu)), Parameter(ones({4, 3}, on_gpu))};
  nn::Adam optimizer(parameters);
  const Tensor target = zeros({4, 3}, on_gpu);
  const auto launches_of = [](const auto& work) {
    const sim::Counts before = sim::counts();
    work();
    return (sim::counts() - before).kernel_launches;
  };
  for (int step = 0; step < 2; ++step) {
    // The second launch sets the 1 that backward starts from.
    EXPECT_EQ(launches_of([&] { Tape().backward(cross_entropy(parameters[0], target)); }), 2);
    EXPECT_EQ(launches_of([&] { Tape().backward(mse_loss(parameters[1], target)); }), 2);
    const std::int64_t update = launches_of([&] { optimizer.step(); });
    EXPECT_EQ(update > 1, step == 0);  // the first makes the moments
  }
}

TEST(WarmStep, OfALoopIsOneGraphLaunchBetweenCopiesOnTheDevice) {
  const Context context({.threads = 1});
  const TinyChess chess({.device = Device::cuda()});
  nn::AdamW optimizer(chess.network.model.parameters());
  Replay replay([&](const Batch& batch) { return chess.step(optimizer, batch); });
  const Batch batch = chess.batch(0);
  for (int step = 0; step < 2; ++step) replay(batch);

  const sim::Counts before = sim::counts();
  replay(batch);
  const sim::Counts step = sim::counts() - before;
  expect_one_graph_launch(step);
  EXPECT_EQ(step.transfers, 3);  // x, y and the loss
}

// The simulator runs a stream only when something waits for it, so a host wait in any member's step
// would empty its stream.
TEST(WarmStep, OfEachMemberOfAnEnsembleIsQueuedOnItsOwnStreamAtOnce) {
  constexpr int members = 3;
  const Context context({.threads = 1});
  const TensorDataset data(noise({12, 3}, {}, 1), noise({12, 2}, {}, 2));
  Learner learner{
      .model =
          [](nn::ModelOptions options) { return nn::build_model({"linear(2)", {3}}, options); },
      .optimizer = [](const nn::Model& model) { return nn::Sgd(model.parameters()); },
      .fit = {.batch_size = 2, .epochs = 1, .replay = true}};
  const std::int64_t launches_before = sim::counts().graph_launches;
  // Members meet once all have a graph, and again after a replay. The loss runs until the capture.
  std::barrier meeting(members);
  static thread_local int steps_on_gpu = 0;
  learner.loss = [](const Var& logits, const Var& target) {
    if (!logits.device().is_dry_run()) ++steps_on_gpu;
    return mse_loss(logits, target);
  };
  learner.fit.interrupted = [&] {
    if (steps_on_gpu < 2 || steps_on_gpu > 3) return false;
    ++steps_on_gpu;
    meeting.arrive_and_wait();
    return false;
  };
  steps_on_gpu = 0;
  sim::most_streams_replaying();
  bag(learner, data, nullptr, {.members = members, .device = Device::cuda(), .at_once = members});
  EXPECT_EQ(sim::most_streams_replaying(), members);
  EXPECT_EQ(sim::counts().graph_launches - launches_before, members * 5);
}

TEST(WarmStep, OfAnEvaluationIsAGraphWithTheSameScores) {
  const Context context({.threads = 1});
  const nn::Model model =
      nn::build_model({"linear(4) batchnorm relu linear(3)", {3}}, {.device = Device::cuda()});
  const TensorDataset data(noise({39, 3}, {}), randint({39}, 0, 3, RandomStream(1)));
  const Loss weighted =
      cross_entropy.with({.weight = noise({3}, {}, 1).to(Device::cuda()), .ignore_index = 1});
  for (const Loss& loss : {Loss(cross_entropy), weighted}) {
    const Scores plain = evaluate(model, loss, data, {.batch_size = 4, .replay = false});
    const sim::Counts before = sim::counts();
    EXPECT_EQ(evaluate(model, loss, data, {.batch_size = 4}), plain);
    EXPECT_EQ((sim::counts() - before).graph_launches, 7);  // all but the first two and the last
  }
}

TEST(WarmStep, SumsATallMatrixInOneLaunch) {
  const Context context({.threads = 1});
  const Tensor tall = ones({9000, 3}, {.device = Device::cuda()});
  const sim::Counts before = sim::counts();
  const Var sums = sum(tall, {0});
  EXPECT_EQ((sim::counts() - before).kernel_launches, 1);
  EXPECT_THAT(sums.value().to_vector(), ::testing::Each(9000));
}

TEST(Precision, ReachesCublas) {
  const auto rounded = [](Precision precision) {
    const Context context({.threads = 1, .precision = precision});
    const TensorOptions on_gpu{.device = Device::cuda()};
    return matmul(full({1, 1}, 1 + 0x1p-9 + 0x1p-20, on_gpu), ones({1, 1}, on_gpu)).item();
  };
  EXPECT_EQ(rounded(Precision::float32), 1 + 0x1p-9 + 0x1p-20);
  EXPECT_EQ(rounded(Precision::tf32), 1 + 0x1p-9);
  EXPECT_EQ(rounded(Precision::bf16), 1 + 0x1p-9);  // too small for copies in bf16
}

TEST(Precision, ADeviceThatLacksAModeSaysSo) {
  const int generation = sim::set_generation(7);
  const Context context({.threads = 1, .precision = Precision::bf16});
  EXPECT_THAT([] { ones({1}, {.device = Device::cuda()}); }, fails_with("bf16", "8.0", "cuda:0"));
  sim::set_generation(generation);
}

sim::Counts cost_of_a_warm_batch(const Dataset& data, std::int64_t memory_limit = 0) {
  const Context context({.threads = 1, .memory_limit = memory_limit});
  const Epoch epoch = Loader(data, {.batch_size = 4, .device = Device::cuda()}).epoch(0);
  for (int batch = 0; batch < 3; ++batch) epoch[batch];
  const sim::Counts before = sim::counts();
  epoch[3];
  return sim::counts() - before;
}

TEST(WarmStep, GathersItsBatchOnTheDeviceIfTheDataFits) {
  const TensorDataset data(zeros({100, 8}), zeros({100}));
  const sim::Counts cost = cost_of_a_warm_batch(data);
  EXPECT_EQ(cost.kernel_launches, 1);
  EXPECT_EQ(cost.allocations, 0);
  EXPECT_EQ(cost.host_waits, 0);
  EXPECT_EQ(cost_of_a_warm_batch(data, 8192).kernel_launches, 0);
}

TEST(WarmStep, OfStreamedDataWaitsOnlyForThePreviousCopy) {
  const sim::Counts cost = cost_of_a_warm_batch(MadeRows(100));
  EXPECT_EQ(cost.allocations, 0);
  EXPECT_EQ(cost.host_waits, 1);
}

TEST(WarmStep, ClippingAndANewRateNeedFewLaunchesAndNoWait) {
  const Context context({.threads = 1});
  std::vector<Parameter> parameters;
  for (int i = 0; i < 20; ++i) {
    parameters.emplace_back(ones({3}, {.device = Device::cuda()}));
    Tape().backward(parameters.back(), parameters.back().value());
  }
  nn::Sgd optimizer(parameters);
  optimizer.state_dict();

  const sim::Counts before = sim::counts();
  nn::clip_grad_value(parameters, 0.5);
  nn::clip_grad_norm(parameters, 1);
  optimizer.set_lr(std::sqrt(60.0));
  optimizer.step();
  const sim::Counts step = sim::counts() - before;
  EXPECT_LE(step.kernel_launches, 6);
  EXPECT_EQ(step.host_waits, 0);
  EXPECT_NEAR(parameters[19].value().to_vector()[2], 0, 1e-5);
}

/// With REEL_TEST_EVERY_KERNEL set, the run fails unless it started every instance of every kernel.
class EveryKernelRuns : public ::testing::Environment {
  void TearDown() override {
    if (std::getenv("REEL_TEST_EVERY_KERNEL") == nullptr) return;
    EXPECT_FALSE(sim::kernels_run().empty());
    for (const std::string& name : sim::kernels_not_run()) ADD_FAILURE() << "never ran: " << name;
  }
};

const auto* const every_kernel_runs = ::testing::AddGlobalTestEnvironment(new EveryKernelRuns);

}  // namespace
}  // namespace reel::testing
