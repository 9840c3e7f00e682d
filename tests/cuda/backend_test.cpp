// Memory, copies, faults and threads.
#include <future>
#include <limits>

#include "reel/autograd/functional.h"
#include "reel/chess/encoding.h"
#include "reel/core/error.h"
#include "reel/data/loader.h"
#include "reel/data/subset.h"
#include "reel/kernels/track_loss.h"

#include "data/made_rows.h"
#include "fixture.h"
#include "support/errors.h"
#include "support/tensors.h"

namespace reel::testing {
namespace {

using ::testing::ElementsAre;

class Backend : public GpuTest {
 protected:
  void track(const Tensor& totals, double loss, double weight, DType dtype) const {
    kernels::launch(gpu, kernels::TrackLoss{totals, full({}, loss, {dtype, gpu}), weight});
  }

  void classify_as(std::int64_t index) const {
    const Tensor target = Tensor::from(std::vector<std::int64_t>{0, index, 2}).to(gpu);
    cross_entropy(zeros({3, 5}, {.device = gpu}), target);
  }
};

TEST_F(Backend, SourceOfAnUploadMayChangeAtOnce) {
  const Tensor source = Tensor::empty({100});
  Tensors uploads;
  for (int i = 0; i < 30; ++i) {  // several times round the ring of pinned buffers
    fill(source, i);
    uploads.push_back(source.to(gpu));
  }
  for (int i = 0; i < 30; ++i) EXPECT_TRUE(is_near(uploads[i], full({100}, i), 0));
}

TEST_F(Backend, UploadMayBeLargerThanThePinnedRing) {
  const Tensor source = counting<std::int64_t>({2'500'001});
  EXPECT_TRUE(source.to(gpu).to_vector<std::int64_t>() == source.to_vector<std::int64_t>());
}

// Copies of two epochs' batches, in blocks that are reused. In the first the host runs ahead of the
// kernels, and in the second it waits for each batch's.
Tensors batches_of(const Dataset& data, LoaderOptions options, Device device) {
  options.device = device;
  Loader loader(data, options);
  Tensors copies;
  for (int epoch = 0; epoch < 2; ++epoch) {
    for (const auto& [x, y] : loader) {
      copies.push_back(clone(clone(x)));
      if (y.defined()) copies.push_back(clone(y));
      if (epoch == 1) Context::current().wait(device);
    }
  }
  return copies;
}

TEST_F(Backend, EveryWayOfLoadingGivesTheCpusBatches) {
  const MadeRows made(45);
  const TensorDataset images(counting({45, 2, 4, 3}).permute({0, 3, 1, 2}),
                             counting<std::int64_t>({45}));
  const TensorDataset unlabelled(counting<std::uint8_t>({45, 3}));
  const auto expect_same = [&](const Dataset& data, LoaderOptions options) {
    options.batch_size = 4;
    options.shuffle = options.augment = true;
    expect_same_as_cpu([&](Device device) { return batches_of(data, options, device); });
  };
  expect_same(made, {.workers = 0});
  expect_same(made, {.workers = 2, .prefetch = 1});
  expect_same(made, {});
  for (const TensorDataset& data : {images, unlabelled}) {
    expect_same(data, {});
    expect_same(data, {.resident_bytes = 0});
  }
  // These are expanded on the GPU.
  for (const chess::Planes planes : {chess::Planes::classic, chess::Planes::full}) {
    const chess::LegalMoveDataset positions(chess::random_positions(300, 1), planes);
    const Subset some(positions, {0, 1, 7, 20, 33, 150, 150, 298, 299});
    expect_same(some, {});
    expect_same(some, {.resident_bytes = 0});
  }
}

TEST_F(Backend, DryRunForeseesWhatALoaderTakes) {
  const auto expect_foreseen = [&](const Dataset& data) {
    Context fresh(test_context());
    for (const Device device : {gpu, gpu.dry_run()}) batches_of(data, {.batch_size = 100}, device);
    EXPECT_EQ(fresh.memory(gpu.dry_run()).peak, fresh.memory(gpu).peak);
  };
  expect_foreseen(MadeRows(250));
  expect_foreseen(TensorDataset(counting({250, 7})));
}

TEST_F(Backend, WorkGoesOnAfterTheDeviceRefusesAnAllocation) {
  const Tensor kept = full({3}, 2, {.device = gpu});
  EXPECT_THROW(Tensor::empty({std::int64_t{1} << 42}, {.device = gpu}), OutOfMemory);
  EXPECT_EQ(sum(kept).item(), 6);
}

TEST_F(Backend, FirstFaultWinsAndIsThrownOnce) {
  const auto two_faults = [&] {
    classify_as(7);
    classify_as(-3);
    context.wait(gpu);
  };
  EXPECT_THAT(two_faults, fails_with("class index 7", "5 classes"));
  EXPECT_NO_THROW(context.wait(gpu));

  classify_as(-3);
  EXPECT_THAT([&] { ones({}, {.device = gpu}).item(); }, fails_with("class index -3"));
}

TEST_F(Backend, TracksTheLoss) {
  const Tensor totals = zeros({3}, {DType::float64, gpu});
  track(totals, 0.5, 4, DType::float32);
  track(totals, 0.25, 2, DType::float64);
  EXPECT_THAT(totals.to_vector<double>(), ElementsAre(2, 2.5, 2.5));
}

TEST_F(Backend, NamesTheStepOfTheFirstLossThatIsNotFinite) {
  using Limits = std::numeric_limits<double>;
  const Tensor totals = zeros({3}, {DType::float64, gpu});
  for (const double loss : {1.0, 2.0, Limits::infinity(), Limits::quiet_NaN(), 1.0}) {
    track(totals, loss, 1, DType::float32);
  }
  EXPECT_THAT([&] { context.wait(gpu); }, fails_with("the loss is inf at step 3"));
}

TEST_F(Backend, ContextsInTwoThreadsKeepTheirResultsAndFaultsApart) {
  const auto iterate = [](Device device, std::uint64_t seed) {
    const Tensor weight = noise({12, 12}, {.device = device}, seed);
    Var x = noise({5, 12}, {.device = device});
    for (int i = 0; i < 20; ++i) x = softmax(matmul(x, weight)) * 3.0;
    return x.value().to(Device::cpu());
  };
  const auto work = [&](std::uint64_t seed, bool with_fault) {
    Context own(test_context());
    if (with_fault) {
      classify_as(9);
      EXPECT_THAT([&] { iterate(gpu, seed); }, fails_with("class index 9"));
    }
    return iterate(gpu, seed);
  };
  auto first = std::async(std::launch::async, work, 1, true);
  auto second = std::async(std::launch::async, work, 2, false);
  const Tensors results{first.get(), second.get()};
  for (const int seed : {1, 2}) {
    EXPECT_TRUE(is_near(results[seed - 1], iterate(gpu, seed), 0));
    EXPECT_TRUE(is_near(results[seed - 1], iterate(Device::cpu(), seed), 1e-4));
  }
}

}  // namespace
}  // namespace reel::testing
