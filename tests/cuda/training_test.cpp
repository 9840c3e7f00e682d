#include <latch>
#include <mutex>
#include <set>

#include "reel/autograd/functional.h"
#include "reel/bag/bagging.h"
#include "reel/core/cuda_backend.h"
#include "reel/nn/description.h"
#include "reel/report/graph.h"
#include "reel/report/observer.h"
#include "reel/report/profiler.h"

#include "fixture.h"
#include "support/errors.h"
#include "support/temp_folder.h"
#include "tiny_chess.h"
#include "train/event_reader.h"
#include "train/two_towers.h"

namespace reel::testing {
namespace {

using Training = GpuTest;

/// Each step's loss, then every weight and running statistic, then an output in evaluation mode.
Tensors train_tiny_chess(TensorOptions options, bool adam) {
  TinyChess chess(options);
  nn::Model& model = chess.network.model;
  nn::Optimizer optimizer = adam ? nn::Optimizer(nn::AdamW(model.parameters(), {.lr = 0.02}))
                                 : nn::Sgd(model.parameters(), {.lr = 0.2, .momentum = 0.9});
  optimizer.set_schedule(nn::LinearLr{.total_steps = 6, .warmup_steps = 2});

  Tensors results;
  for (int step = 0; step < 4; ++step) results.push_back(chess.step(optimizer, chess.batch(step)));
  EXPECT_LT(results.back().item(), results.front().item());
  for (const auto& entry : model.state_dict()) results.push_back(entry.second);
  model.eval();
  results.push_back(sigmoid(model.logits(chess.batch(9).x)).value());
  return results;
}

// Adam magnifies the rounding of a gradient near zero, so it is compared in float64.
TEST_F(Training, AdamWStepsMatchTheCpuInFloat64) {
  expect_same_as_cpu([](Device device) { return train_tiny_chess({DType::float64, device}, true); },
                     1e-9);
}

TEST_F(Training, MomentumStepsMatchTheCpuInFloat32) {
  expect_same_as_cpu([](Device device) { return train_tiny_chess({.device = device}, false); },
                     2e-5);
}

TEST_F(Training, GivesTheSameBitsTwice) {
  const Tensors first = train_tiny_chess({.device = gpu}, true);
  const Tensors second = train_tiny_chess({.device = gpu}, true);
  for (std::size_t i = 0; i < first.size(); ++i) EXPECT_TRUE(is_near(second[i], first[i], 0));
}

TEST_F(Training, APrecisionBoundsTheErrorOfProducts) {
  const Tensor a = noise({32, 64}, {}, 1);
  const Tensor b = noise({64, 32}, {}, 2);
  const Tensor exact = matmul(cast(a, DType::float64), cast(b, DType::float64)).value();
  for (const auto& [precision, bound] :
       {std::pair{Precision::float32, 1e-5}, {Precision::tf32, 2e-2}, {Precision::bf16, 0.15}}) {
    SCOPED_TRACE(to_string(precision));
    try {
      check_precision(gpu, precision);
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
    const Context rounding({.threads = 1, .precision = precision});
    const auto product = [&](DType dtype) {
      return matmul(cast(a, dtype).to(gpu), cast(b, dtype).to(gpu)).value();
    };
    EXPECT_TRUE(is_near(product(DType::float32), exact, bound));
    EXPECT_TRUE(is_near(product(DType::float64), exact, 1e-13));
  }
}

TEST_F(Training, IsObservedAsOnTheCpu) {
  const auto observe = [](Device device) {
    const nn::Model model = nn::build_model({"linear(7)", {10'000}}, {.device = device});
    const TempFolder folder;
    Observer("", folder.path()).record_weights(1, model);
    std::vector<std::string> seen{Graph(model, zeros({2, 10'000})).dot()};
    for (const Message& event : read_events(folder.path())) {
      if (event.has(5)) seen.push_back(event.text(5));
    }
    return seen;
  };
  EXPECT_EQ(observe(gpu), observe(Device::cpu()));

  const Var x = noise({3}, {.device = gpu});
  const Profiler profiler;
  relu(x);
  EXPECT_THAT(profiler.table(),
              ::testing::ContainsRegex("\nforward +relu +1 .*waited for each GPU"));
}

/// Six steps of fit over two epochs, or as many of them as fall before `stop_after_epochs`.
Tensors fit_with_checkpoints(Device device, const TempFolder& folder, double stop_after_epochs,
                             const Loss& loss = make_loss("mse")) {
  const TensorOptions host{DType::float64};
  const TensorDataset data(noise({12, 3}, host, 1), noise({12, 2}, host, 2));
  nn::Model model = nn::build_model({"linear(4) relu dropout(0.2) linear(2)", {3}},
                                    {.dtype = DType::float64, .device = device});
  nn::Sgd optimizer(model.parameters(), {.lr = 0.1, .momentum = 0.9});
  const FitResult result =
      fit(model, optimizer, loss, data,
          {.batch_size = 4,
           .micro_batch_size = 2,
           .epochs = 2,
           .schedule = {.kind = ScheduleOptions::Kind::cosine},
           .clip_norm = 0.3,
           .stop_after_epochs = stop_after_epochs,
           .checkpoint = {.file = folder / "checkpoint", .every = 2, .resume = true},
           .log_every = 100});
  Tensors results{full({}, result.train_loss, host), full({}, double(result.steps), host)};
  for (const auto& entry : model.state_dict()) results.push_back(entry.second);
  return results;
}

TEST_F(Training, ResumesWithTheSameBitsAndOnAnotherDevice) {
  const Tensors unbroken = fit_with_checkpoints(gpu, TempFolder(), 0);
  for (const Device first : {gpu, Device::cpu()}) {
    const TempFolder folder;
    fit_with_checkpoints(first, folder, 0.7);
    const Tensors resumed = fit_with_checkpoints(gpu, folder, 0);
    for (std::size_t i = 0; i < resumed.size(); ++i) {
      EXPECT_TRUE(is_near(resumed[i], unbroken[i], first == gpu ? 0 : 1e-12));
    }
  }
}

TEST_F(Training, ALossThatIsNotFiniteComesOutBeforeTheNextCheckpoint) {
  const TempFolder folder;
  // It counts on the device, since a replay does not call it. The seventh call adds 0 / 0.
  const Tensor left = full({}, 7, {DType::float64, gpu});
  const Loss bad_in_step_four = [&](const Var& logits, const Var& target) {
    copy(left, (Var(left) - 1.0).value());
    return make_loss("mse")(logits, target) + Var(left) * 0.0 / left;
  };
  EXPECT_THAT([&] { fit_with_checkpoints(gpu, folder, 0, bad_in_step_four); },
              fails_with("loss is nan", "step 4"));
  // What is left was written in the background.
  const Tensors resumed = fit_with_checkpoints(gpu, folder, 0);
  const Tensors unbroken = fit_with_checkpoints(gpu, TempFolder(), 0);
  for (std::size_t i = 0; i < resumed.size(); ++i) EXPECT_TRUE(is_near(resumed[i], unbroken[i], 0));
}

TEST_F(Training, BaggedMembersRunSideBySideEachOnItsOwnStream) {
  constexpr int members = 3;
  const TensorOptions host{DType::float64};
  const TensorDataset data(noise({12, 3}, host, 1), noise({12, 2}, host, 2));
  Learner learner{
      .model =
          [](nn::ModelOptions options) {
            options.dtype = DType::float64;
            return nn::build_model({"linear(4) relu linear(2)", {3}}, options);
          },
      .optimizer = [](const nn::Model& model) { return nn::Sgd(model.parameters(), {.lr = 0.1}); },
      .loss = mse_loss,
      .fit = {.batch_size = 6, .epochs = 2}};
  const auto answers = [&](Device device, int at_once) {
    return bag(learner, data, &data, {.members = members, .device = device, .at_once = at_once})
        .test.values;
  };
  const Tensor one_by_one = answers(gpu, 1);
  EXPECT_TRUE(is_near(one_by_one, answers(Device::cpu(), 1), 1e-12));

  // No member gets past its first step until all are in theirs, with work queued on the GPU.
  std::latch all_in_a_step(members);
  std::mutex mutex;
  std::set<cudaStream_t> streams;
  const auto is_new_stream = [&] {
    const std::scoped_lock lock(mutex);
    return streams.insert(static_cast<CudaBackend&>(backend_of(gpu)).stream()).second;
  };
  learner.loss = [&](const Var& logits, const Var& target) {
    if (logits.device() == gpu && is_new_stream()) all_in_a_step.arrive_and_wait();
    return mse_loss(logits, target);
  };
  EXPECT_TRUE(is_near(answers(gpu, members), one_by_one, 0));
  EXPECT_EQ(streams.size(), members);
}

TEST_F(Training, SeveralInputsAndParameterGroupsMatchTheCpu) {
  FitOptions options{.batch_size = 10, .epochs = 2};
  const std::vector expected = fit_two_towers(options);
  const std::vector plain = fit_two_towers(options, Device::cuda());
  EXPECT_THAT(plain, ::testing::Pointwise(::testing::FloatNear(1e-5), expected));
  options.replay = true;
  for (const std::int64_t resident_bytes : {0, 1 << 20}) {
    options.loading.resident_bytes = resident_bytes;
    EXPECT_EQ(fit_two_towers(options, Device::cuda()), plain);
  }
}

}  // namespace
}  // namespace reel::testing
