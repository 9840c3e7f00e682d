#include "reel/autograd/ops.h"
#include "reel/data/arrays.h"
#include "reel/io/safetensors.h"
#include "reel/kernels/random_tensors.h"
#include "reel/kernels/tensors.h"

#include "program.h"

namespace reel::testing {
namespace {

using ::testing::HasSubstr;

class OnImages : public Program {
 protected:
  // Bright images are of class 1, and bright pixels are 7 in the masks.
  OnImages() : Program(REEL_TRAIN) {
    const Tensor classes = randint({60}, 0, 2, RandomStream(0));
    const Var noise = uniform({60, 1, 12, 10}, 0, 0.4, RandomStream(1));
    const Var images = noise + 0.6 * reshape(cast(classes, DType::float32), {60, 1, 1, 1});
    save_safetensors(folder / "shades.safetensors", {{{"x", images.value()}, {"y", classes}}});
    masks = (cast(squeeze(noise, 1) > 0.2, DType::int32) * 7).value();
    save_safetensors(folder / "masks.safetensors", {{{"x", noise.value()}, {"y", masks}}});
  }

  Tensor masks;
  const std::string models = REEL_VISION_MODELS;
  const std::string shades =
      "--data shades.safetensors --device cpu --no-plots --pretrained " + models;
};

TEST_F(OnImages, AHeadAloneIsTrainedWhereThatIsEnough) {
  for (const std::string model : {"/vit", "/dinov2"}) {
    EXPECT_EQ(summary(shades + model + " --out head --overwrite").at("test_accuracy"), 1);
    EXPECT_THAT(folder.read("head/config.toml"), HasSubstr("freeze = [\"backbone\"]"));
    summary("--config head/config.toml --out again --overwrite");
    EXPECT_EQ(folder.read("again/model.safetensors"), folder.read("head/model.safetensors"));
  }
  program = REEL_PREDICT;
  EXPECT_EQ(summary("head shades.safetensors --device cpu").at("accuracy"), 1);
  EXPECT_THAT(run(models + "/vit " + models + "/images --device cpu").out,
              HasSubstr("prediction,a,b,a (2),file"));
}

TEST_F(OnImages, FineTuningResumesAndKeepsTheStatistics) {
  const std::string flags = shades + "/resnet --epochs 2 --mixup 0.2 --resized-crop 0.5 --ema 0.9 ";
  EXPECT_GT(summary(flags + "--out whole --threads 2").at("test_accuracy"), 0.8);
  summary(flags + "--out parts --threads 1 --stop-after 0.5");
  summary(flags + "--out parts --resume");
  EXPECT_EQ(folder.read("parts/model.safetensors"), folder.read("whole/model.safetensors"));
  const auto changed = [&](const char* name) {
    return load_safetensors(folder / "whole/model.safetensors").tensors.at(name).to_vector() !=
           load_safetensors(models + "/resnet/model.safetensors").tensors.at(name).to_vector();
  };
  EXPECT_TRUE(changed("conv1.weight"));
  EXPECT_FALSE(changed("bn1.running_mean"));
  expect_failure(flags + "--freeze layer9", {"layer9"});
}

TEST_F(OnImages, PretrainedModelsAreBaggedAndSearched) {
  program = REEL_BAG;
  EXPECT_EQ(summary(shades + "/vit -n 2 --out heads").at("test_accuracy"), 1);
  EXPECT_GT(summary(shades + "/resnet -n 2 --epochs 1 --out whole").at("test_accuracy"), 0.8);
  program = REEL_BATCH;
  EXPECT_GT(summary(shades + "/resnet --largest-only --memory-limit 8MiB").at("largest"), 4);
}

TEST_F(OnImages, MasksAreLearntAndWritten) {
  EXPECT_GT(
      summary(
          "--data masks.safetensors --model 'conv(4, kernel=1) batchnorm conv(classes, kernel=1)' "
          "--lr 0.05 --batch-size 16 --epochs 80 --device cpu --out run")
          .at("test_iou"),
      0.9);
  EXPECT_TRUE(is_picture("run/confusion.png"));
  EXPECT_EQ(summary("--data masks.safetensors --steps 1 --device cpu --no-plots").at("parameters"),
            1'926'466);
  program = REEL_PREDICT;
  expect_failure("run masks.safetensors", {"-o FILE.npy"});
  summary("run masks.safetensors -o found.npy");
  expect_failure("run masks.safetensors -o found.npy --keep id", {"--keep is for"});
  summary("run masks.safetensors -o new/found.npy --out new");
  EXPECT_GT(mean(cast(Var(load_npy(folder / "found.npy")) == masks, DType::float32)).item(), 0.95);
}

}  // namespace
}  // namespace reel::testing
