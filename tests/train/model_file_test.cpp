#include <cmath>

#include <gmock/gmock.h>

#include "reel/reel.h"

#include "support/errors.h"
#include "support/temp_folder.h"

namespace reel {
namespace {

using testing::fails_with;
using ::testing::Pair;
using ::testing::UnorderedElementsAre;

class ModelFile : public ::testing::Test {
 protected:
  ModelFile() {
    model(x);  // moves the running statistics
    model.eval();
    save_model(path, model, info);
  }

  void edit(const std::function<void(TensorFile&)>& change) const {
    save_model(path, model, info);
    TensorFile file = load_safetensors(path);
    change(file);
    save_safetensors(path, file);
  }

  void expect_refusal(const std::string& reason) const {
    EXPECT_THAT([&] { load_model(path); }, fails_with(path.string(), reason));
  }

  testing::TempFolder folder;
  std::filesystem::path path = folder / "model.safetensors";
  ModelInfo info{{"conv(2) batchnorm flatten linear(classes)", {1, 4, 4}, 2},
                 {{"scale", "1/255"}},
                 {"cat", "\"dog\", naïve"}};
  nn::Model model = nn::build_model(info.description, {.seed = 7});
  Tensor x = normal({3, 1, 4, 4}, 1, 2, RandomStream(1));
};

TEST_F(ModelFile, LoadingRebuildsTheModel) {
  const SavedModel loaded = load_model(path);
  EXPECT_FALSE(loaded.model.training());
  EXPECT_EQ(loaded.model(x).value().to_vector(), model(x).value().to_vector());
  EXPECT_EQ(loaded.info.class_names, info.class_names);
  EXPECT_EQ(loaded.info.preprocessing, info.preprocessing);
}

TEST_F(ModelFile, MetadataHoldsTheModelAndNothingOfTheRun) {
  EXPECT_THAT(load_safetensors(path).metadata,
              UnorderedElementsAre(Pair("format", "pt"), Pair("reel_format_version", "1"),
                                   Pair("description", info.description.text),
                                   Pair("input_shape", "[1,4,4]"), Pair("classes", "2"),
                                   Pair("preprocessing", R"({"scale":"1/255"})"),
                                   Pair("class_names", R"(["cat","\"dog\", naïve"])")));
}

TEST_F(ModelFile, ANewerVersionIsRefused) {
  edit([](TensorFile& file) { file.metadata["reel_format_version"] = "3"; });
  expect_refusal("version 3");
  EXPECT_THAT([&] { load_weights(path, model); }, fails_with("version 3"));
}

TEST_F(ModelFile, DamageIsNamed) {
  edit([](TensorFile& file) { file.metadata.erase("description"); });
  expect_refusal("description");
  edit([](TensorFile& file) { file.metadata["input_shape"] = "[1,4.5,4]"; });
  expect_refusal("input_shape");
  edit([](TensorFile& file) { file.metadata["input_shape"] = "[1,20000,20000]"; });
  expect_refusal("3.weight");
  edit([](TensorFile& file) { file.tensors.erase("1.running_var"); });
  expect_refusal("1.running_var");
  edit([](TensorFile& file) { fill(file.tensors.at("0.bias"), NAN); });
  expect_refusal("0.bias");
}

TEST_F(ModelFile, BareWeightsStartAModelButAreNone) {
  edit([](TensorFile& file) { file.metadata.clear(); });
  expect_refusal("no model description");

  nn::Model other = nn::build_model(info.description, {.seed = 8});
  load_weights(path, other);
  other.eval();
  EXPECT_EQ(other(x).value().to_vector(), model(x).value().to_vector());
}

TEST_F(ModelFile, WeightsLoadAsPyTorchProgramsSaveThem) {
  const auto expect_loaded = [&](const std::filesystem::path& file) {
    nn::Model other = nn::build_model(info.description, {.seed = 8});
    other.eval();
    load_weights(file, other);
    EXPECT_EQ(other(x).to_vector(), model(x).to_vector()) << file;
  };
  std::array<TensorFile, 2> shards;
  TensorFile wrapped;
  for (const auto& [name, tensor] : model.state_dict()) {
    if (name.ends_with("num_batches_tracked")) continue;
    wrapped.tensors["module._orig_mod." + name] = tensor;
    shards[name < "1" ? 0 : 1].tensors[name] = tensor;
  }
  save_safetensors(folder / "wrapped", wrapped);
  expect_loaded(folder / "wrapped");

  std::filesystem::remove(path);
  save_safetensors(folder / "a", shards[0]);
  save_safetensors(folder / "b", shards[1]);
  expect_loaded(folder.write("model.safetensors.index.json",
                             R"({"weight_map": {"0.weight": "a", "3.bias": "b"}})"));
  expect_loaded(folder.path());
  EXPECT_THAT(
      [&] { load_weights(folder.write("i.json", R"({"weight_map": {"w": "../a"}})"), model); },
      fails_with("not in its folder"));

  nn::Model tied = nn::build_model({"2*[linear(1, bias=false)]", {1}});
  save_safetensors(folder / "tied", {{{"0.weight", full({1, 1}, 3)}}, {{"1.weight", "0.weight"}}});
  load_weights(folder / "tied", tied);
  EXPECT_EQ(tied(ones({1, 1})).item(), 9);
}

}  // namespace
}  // namespace reel
