// What only the simulator can arrange or observe.
#include <cstdlib>

#include "reel/autograd/functional.h"
#include "reel/core/error.h"
#include "reel/data/loader.h"
#include "reel/nn/clip.h"

#include "data/made_rows.h"
#include "fixture.h"
#include "simulator/queries.h"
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
  EXPECT_NO_THROW(megabytes(2));
}

TEST_F(SmallGpu, ProductsWorkOnceThereIsRoomForCublas) {
  const Tensor x = ones({2, 2}, {.device = gpu});
  EXPECT_THROW(matmul(x, x), OutOfMemory);
  sim::set_memory_capacity(100 * megabyte);
  EXPECT_EQ(sum(matmul(x, x)).item(), 8);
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
  EXPECT_EQ(cost.kernel_launches, 2);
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
  EXPECT_LE(step.kernel_launches, 7);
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
