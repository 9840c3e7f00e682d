// Pretrained models of images agree with timm and transformers. record_vision.py has the other
// side.
#include "reel/train/pretrained.h"

#include <cstdlib>
#include <iostream>

#include "reel/io/json.h"
#include "reel/io/safetensors.h"
#include "reel/nn/inference.h"

#include "support/errors.h"
#include "support/tensors.h"

namespace reel::testing {
namespace {

namespace fs = std::filesystem;

TEST(PretrainedImages, AgreeWithPyTorchFromTheFilesOn) {
  const char* given = std::getenv("REEL_TEST_RECORDS");
  int count = 0;
  for (const auto& entry : fs::directory_iterator(given != nullptr ? given : REEL_MODELS)) {
    if (!entry.is_regular_file()) continue;
    const TensorFile record = load_safetensors(entry.path());
    const std::string source = record.metadata.at("source");
    SCOPED_TRACE(source);
    const auto [model, info] =
        load_pretrained(given != nullptr ? source : REEL_MODELS "/" + source);
    const NewData images =
        open_new_data(REEL_MODELS "/images", info.description.input, info.preprocessing, {});
    const Tensor x = images.rows->batch(std::vector<std::int64_t>{0, 1}).x;
    const std::vector<double> expected = values_of(record.tensors.at("outputs"));
    EXPECT_THAT(values_of(model(x).value()), are(expected, 1e-3));
    const nn::Inference folded(model);
    const Var error = max(abs(model(x) - record.tensors.at("outputs")));
    EXPECT_LT(error.item(), 1e-3);
    if (given != nullptr) std::cout << source << ": " << error.item() << '\n';
    ++count;
  }
  EXPECT_GT(count, 0);
}

TEST(PretrainedImages, NameTheirClasses) {
  using ::testing::ElementsAre;
  EXPECT_THAT(pretrained_info(REEL_MODELS "/vit").class_names, ElementsAre("a", "b", "a (2)"));
  EXPECT_THAT(pretrained_info(REEL_MODELS "/resnet").class_names,
              ElementsAre("0", "1", "2", "3", "4"));
  EXPECT_THAT(pretrained_info(REEL_MODELS "/dinov2").class_names, ElementsAre());
}

TEST(PretrainedImages, WhatIsNotImplementedIsRefusedByName) {
  const auto reading = [](const char* model, const nlohmann::json& changes) {
    nlohmann::json config =
        parse_json(read_json_file(fs::path(REEL_MODELS) / model / "config.json"));
    config.merge_patch(changes);
    return [config] { read_pretrained_config(config.dump()); };
  };
  EXPECT_THAT(reading("resnet", {{"architecture", "seresnet50"}}), fails_with("seresnet50"));
  EXPECT_THAT(reading("resnet", {{"global_pool", "max"}}), fails_with("global_pool"));
  EXPECT_THAT(reading("resnet", {{"model_args", {{"output_stride", 8}}}}),
              fails_with("output_stride"));
  EXPECT_THAT(reading("resnet", {{"pretrained_cfg", {{"interpolation", "lanczos"}}}}),
              fails_with("lanczos"));
  EXPECT_THAT(reading("vit", {{"hidden_act", "mish"}}), fails_with("mish"));
  EXPECT_THAT(reading("dinov2", {{"num_register_tokens", 4}}), fails_with("num_register_tokens"));
}

}  // namespace
}  // namespace reel::testing
