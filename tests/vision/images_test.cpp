#include "reel/data/images.h"

#include "reel/autograd/ops.h"
#include "reel/data/open.h"
#include "reel/io/safetensors.h"
#include "reel/kernels/random_tensors.h"
#include "reel/kernels/tensors.h"

#include "support/errors.h"
#include "support/temp_folder.h"
#include "support/tensors.h"

namespace reel::testing {
namespace {

Batch augmented(const Dataset& rows, const AugmentOptions& options, std::uint64_t seed) {
  const Batch batch = rows.empty_batch(1, Device());
  const RandomStream stream(seed);
  AugmentedImages(rows, options).read(batch, std::vector<std::int64_t>{0}, {&stream, 1});
  return batch;
}

TEST(Resizing, KeepsTheAspectRatioByPaddingOrCropping) {
  const auto strip =
      std::make_shared<TensorDataset>(floats({0.2, 1, 1, 0.2, 0.2, 1, 1, 0.2}, {1, 1, 2, 4}));
  const auto at = [&](const Shape& shape, Resize::Mode mode) {
    return values_of(resized_images(strip, shape, {mode})->batch(std::vector<std::int64_t>{0}).x);
  };
  EXPECT_THAT(at({1, 2, 2}, Resize::Mode::crop), are({1, 1, 1, 1}));
  EXPECT_THAT(at({1, 4, 4}, Resize::Mode::pad),
              are({0, 0, 0, 0, 0.2, 1, 1, 0.2, 0.2, 1, 1, 0.2, 0, 0, 0, 0}, 1e-6));
  EXPECT_THAT(at({1, 1, 4}, Resize::Mode::stretch), are({0.2, 1, 1, 0.2}, 1e-6));
}

TEST(Augmentation, DependsOnTheStreamAlone) {
  const TensorDataset rows(uniform({4, 3, 12, 10}, 0, 1, RandomStream(0)));
  for (const AugmentOptions& options : {AugmentOptions{.resized_crop = 0.3},
                                        {.color_jitter = 0.5},
                                        {.cutout = 0.5},
                                        {.mixup = 2}}) {
    const Tensor x = augmented(rows, options, 1).x;
    EXPECT_EQ(values_of(x), values_of(augmented(rows, options, 1).x));
    EXPECT_NE(values_of(x), values_of(augmented(rows, options, 2).x));
    EXPECT_GE(min(x).item(), 0);
    EXPECT_LE(max(x).item(), 1);
  }
  EXPECT_THAT([&] { AugmentedImages(rows, {.mixup = 9}); }, fails_with("alpha", "9"));
}

// With a partner of zeros half of the time, and Beta(2, 1) has the mean 2/3.
TEST(Augmentation, MixupKeepsTheRightShare) {
  const TensorDataset rows(floats({1, 0}, {2, 1, 1, 1}));
  double sum = 0;
  for (int seed = 0; seed < 2000; ++seed) sum += augmented(rows, {.mixup = 1}, seed).x.item();
  EXPECT_NEAR(sum / 2000, 5.0 / 6, 0.02);
}

TEST(Augmentation, MovesMasksWithTheirImages) {
  const Tensor mask = counting<std::int64_t>({1, 1, 16}).expand({1, 16, 16});
  const TensorDataset rows(cast(contiguous(mask), DType::float32).unsqueeze(1), contiguous(mask));
  for (int seed = 0; seed < 20; ++seed) {
    const Batch batch = augmented(rows, {.flip = true, .resized_crop = 0.3}, seed);
    EXPECT_THAT(values_of(batch.y), are(values_of(batch.x), 0.501));
  }
}

TEST(Masks, AreNumberedByTheirValues) {
  const TempFolder folder;
  const auto open = [&](const Tensor& y, const DataOptions& options) {
    save_safetensors(folder / "a.safetensors", {{{"x", counting({2, 2, 5, 3})}, {"y", y}}});
    DataOptions all = options;
    all.test_ratio = 0;
    all.read.channels_last = true;
    return open_data(folder / "a.safetensors", all);
  };
  std::vector<std::uint8_t> bytes(20);
  bytes[3] = 255;
  const TrainingData data = open(Tensor::from(bytes, {2, 2, 5, 1}), {.prefer_masks = true});
  EXPECT_EQ(data.task, Task::segmentation);
  EXPECT_THAT(data.class_names, ::testing::ElementsAre("0", "255"));
  EXPECT_THAT(values_of(data.train->batch(std::vector<std::int64_t>{0}).y),
              are({0, 0, 0, 1, 0, 0, 0, 0, 0, 0}));
  EXPECT_THAT([&] { open(counting({2, 5, 2}), {.task = Task::segmentation}); },
              fails_with("expected masks", "[2, 5, 2]"));

  // An autoencoder's targets lie as its inputs do.
  const Batch same = open(counting({2, 2, 5, 3}), {}).train->batch(std::vector<std::int64_t>{1});
  EXPECT_EQ(values_of(same.x), values_of(same.y));
}

}  // namespace
}  // namespace reel::testing
