#include "reel/io/safetensors.h"

#include <cmath>
#include <numeric>

#include <gtest/gtest.h>

#include "reel/core/context.h"

#include "support/errors.h"
#include "support/temp_folder.h"

namespace reel {
namespace {

using ::testing::ElementsAre;
using testing::fails_with;
using ::testing::IsNan;
using testing::TempFolder;
using namespace std::string_literals;

template <class T>
std::string raw_bytes(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

std::string file_of(const std::string& header, const std::string& data = "") {
  return raw_bytes<std::uint64_t>({header.size()}) + header + data;
}

// `"name":{...}`
std::string entry(const std::string& name, const std::string& dtype, const std::string& shape,
                  const std::string& offsets) {
  return '"' + name + R"(":{"data_offsets":[)" + offsets + R"(],"dtype":")" + dtype +
         R"(","shape":[)" + shape + "]}";
}

TensorFile load(const std::string& bytes) {
  const TempFolder folder;
  return load_safetensors(folder.write("w.safetensors", bytes));
}

std::string save(const TensorFile& contents) {
  const TempFolder folder;
  save_safetensors(folder / "w.safetensors", contents);
  return folder.read("w.safetensors");
}

void expect_refusal(const std::string& bytes, const char* cause) {
  EXPECT_THAT([&] { load(bytes); }, fails_with("w.safetensors", cause));
}

Tensor ascending(const Shape& shape) {
  std::vector<float> values(shape.numel());
  std::iota(values.begin(), values.end(), 0.0f);
  return Tensor::from(values, shape);
}

TEST(Safetensors, WritesWidestTypesFirstAfterAPaddedHeader) {
  std::string header = R"({"__metadata__":{"k":"v"},)" + entry("a", "F32", "2,2", "8,24") + "," +
                       entry("b", "I64", "", "0,8") + "}";
  header.append(7 - (header.size() + 7) % 8, ' ');
  EXPECT_EQ(save({.tensors = {{"a", ascending({2, 2}).transpose(0, 1)},
                              {"b", Tensor::from<std::int64_t>({7}, {})}},
                  .metadata = {{"k", "v"}}}),
            file_of(header, raw_bytes<std::int64_t>({7}) + raw_bytes<float>({0, 2, 1, 3})));
}

TEST(Safetensors, EveryDTypeAndLayoutSurvivesARoundTrip) {
  const TensorFile original{
      .tensors = {{"f64", Tensor::from<double>({0.1, -HUGE_VAL})},
                  {"i32", Tensor::from<std::int32_t>({-5})},
                  {"u8", Tensor::from<std::uint8_t>({1, 2, 255})},
                  {"bool", Tensor::from<bool>({true, false})},
                  {"empty", Tensor::empty({0, 3})},
                  {"\"é😀\n", ascending({3}).expand({2, 3})},
                  {"sliced", ascending({4, 6}).slice(1, 1, 6, 2)},
                  {"large", ascending({1, 700'001})},
                  {"large and permuted", ascending({3, 401, 3, 101}).permute({0, 3, 1, 2})}},
      .metadata = {{"model", "conv(8)\n\"x\""}, {"", ""}}};
  const TensorFile loaded = load(save(original));
  EXPECT_EQ(loaded.metadata, original.metadata);
  ASSERT_EQ(loaded.tensors.size(), original.tensors.size());
  for (const auto& [name, tensor] : original.tensors) {
    const Tensor& copy = loaded.tensors.at(name);
    EXPECT_EQ(copy.shape(), tensor.shape()) << name;
    EXPECT_EQ(copy.dtype(), tensor.dtype()) << name;
    EXPECT_TRUE(copy.to_vector<double>() == tensor.to_vector<double>()) << name;
  }
  EXPECT_TRUE(load(save({})).tensors.empty());
}

TEST(Safetensors, SavingTakesNothingFromThePool) {
  Context context;
  const Tensor weights = ascending({600, 600}).transpose(0, 1);
  context.reset_peak();
  save({.tensors = {{"w", weights}}});
  EXPECT_EQ(context.memory().peak, context.memory().live);
}

TEST(Safetensors, ReadsUnalignedDataEscapedNamesAndAnyKeyOrder) {
  const TensorFile file = load(
      file_of("{ " + entry(R"(\ud83d\ude00)", "F32", "1", "2,6") + R"(,"__metadata__":null,)" +
                  entry("none", "F32", "0", "2,2") + "," + entry("z", "BOOL", "2", "0,2") + "} ",
              "\0\7"s + raw_bytes<float>({1.5})));
  EXPECT_EQ(file.tensors.at("😀").item(), 1.5);
  EXPECT_THAT(file.tensors.at("z").to_vector<std::int32_t>(), ElementsAre(0, 1));
}

TEST(Safetensors, WidensHalfPrecision) {
  const auto widened = [](const char* dtype, const std::vector<std::uint16_t>& bits) {
    return load(file_of("{" + entry("h", dtype, "5", "0,10") + "}", raw_bytes(bits)))
        .tensors.at("h");
  };
  const Tensor half = widened("F16", {0xc100, 0x0001, 0x7bff, 0xfc00, 0x7e00});
  EXPECT_EQ(half.dtype(), DType::float32);
  EXPECT_THAT(half.to_vector(), ElementsAre(-2.5, 0x1p-24, 65504, -HUGE_VALF, IsNan()));
  EXPECT_THAT(widened("BF16", {0x3f80, 0xc020, 0, 0x7f80, 0x7fc0}).to_vector(),
              ElementsAre(1, -2.5, 0, HUGE_VALF, IsNan()));
}

TEST(Safetensors, NamesWhatIsWrongWithAHeader) {
  const std::string a = entry("a", "F32", "1", "0,4");
  const std::pair<std::string, const char*> cases[] = {
      {a + "," + a, "key 'a' twice"},
      {R"("a":{"dtype":"F32","dtype":"I32"})", "key 'dtype' twice"},
      {a + R"(,"__metadata__":{"k":"1","k":"2"})", "key 'k' twice"},
      {a + R"(,"__metadata__":{"k":1})", "metadata 'k' must be a string"},
      {R"("a":[1])", "'a' must be an object"},
      {R"("a":3)", "'a' must be an object"},
      {R"("a":{})", "\"dtype\" must be a string"},
      {R"("a":{"dtype":"F32"})", "\"shape\" must be a list"},
      {R"("a":{"x":)" + std::string(100'000, '['), "nested deeper"},
      {a + ",", "stops being JSON"},
      {"\"\xff\":{}", "UTF-8"},
      {entry("a", "F8_E4M3", "4", "0,4"), "tensor 'a': the dtype 'F8_E4M3' is not supported"},
      {entry("a", "F32", "-1", "0,4"), "whole numbers"},
      {entry("a", "F32", "1.0", "0,4"), "whole numbers"},
      {entry("a", "F32", "1e999", "0,4"), "too large"},
      {entry("a", "F32", "1", "0,18446744073709551615"), "whole numbers"},
      {entry("a", "F32", "1", "4"), "two numbers"},
      {entry("a", "F32", "1,1,1,1,1,1,1,1,1", "0,4"), "at most 8 dimensions"},
      {entry("a", "F32", "4294967296,4294967296", "0,0"), "too many elements"},
      {entry("a", "F32", "2", "0,4"), "takes 8 bytes"},
      {entry("a", "F32", "1", "4,0"), "takes 4 bytes"},
      {entry("a", "U8", "3", "1,4"), "a gap"},
      {a + "," + entry("b", "U8", "1", "3,4"), "an overlap"},
      {entry("a", "U8", "3", "0,3"), "too long"},
      {entry("a", "U8", "1000000000000", "0,1000000000000"), "truncated"},
  };
  for (const auto& [entries, cause] : cases)
    expect_refusal(file_of("{" + entries + "}", "1234"), cause);
}

TEST(Safetensors, NamesForeignFiles) {
  expect_refusal("", "empty");
  expect_refusal("just some text", "not a safetensors file");
  expect_refusal("version https://git-lfs", "Git LFS");
  expect_refusal("PK\3\4 and so on", "torch.save");
  expect_refusal(raw_bytes<std::uint64_t>({~0ULL}) + "{}", "limit is 100000000");
}

TEST(Safetensors, EveryCutIsRefused) {
  const std::string good = save({.tensors = {{"w", ascending({3})}}});
  for (std::size_t size = 9; size < good.size(); ++size) {
    expect_refusal(good.substr(0, size), "truncated");
  }
}

TEST(Safetensors, ARefusedSaveLeavesTheOldFile) {
  const TempFolder folder;
  const auto saving = [&](const std::string& name, const Tensor& tensor) {
    return [=, path = folder.write("w", "old")] {
      save_safetensors(path, {.tensors = {{name, tensor}}});
    };
  };
  EXPECT_THAT(saving("a", Tensor()), fails_with("'a' is undefined"));
  EXPECT_THAT(saving("a", ascending({1}).to(Device().dry_run())), fails_with("dry run"));
  EXPECT_THAT(saving("__metadata__", ascending({1})), fails_with("reserved"));
  EXPECT_THAT(saving("\xff", ascending({1})), fails_with("UTF-8"));
  EXPECT_EQ(folder.read("w"), "old");
}

}  // namespace
}  // namespace reel
