// These run on the test device. Names that start with "Large" are heavy.
#include "reel/kernels/tensors.h"

#include <array>
#include <cmath>
#include <limits>

#include "reel/core/layout.h"
#include "reel/kernels/elementwise.h"
#include "reel/kernels/fma_chains.h"
#include "reel/kernels/packed.h"

#include "support/device.h"
#include "support/errors.h"
#include "support/simd.h"
#include "support/tensors.h"

namespace reel::testing {
namespace {

using std::int64_t;

constexpr std::array all_dtypes{DType::float32, DType::float64, DType::int32,
                                DType::int64,   DType::uint8,   DType::boolean};
constexpr std::array floating_dtypes{DType::float32, DType::float64};

class Tensors : public ::testing::Test {
 protected:
  /// Copies every arrangement of `shape` into every other.
  void expect_copies_in_any_order(const Shape& shape) const {
    const Tensor source = counting(shape).to(device);
    const std::vector<double> expected = values_of(source);
    for_each_target(device, [&] {
      Dims order = natural_order(shape.size());
      do {
        const Tensor arranged = empty_in_order(shape, order, source.options());
        copy(arranged, source);
        EXPECT_TRUE(values_of(arranged) == expected) << shape << " into order " << order;
        EXPECT_TRUE(values_of(contiguous(arranged)) == expected) << shape << " from " << order;
      } while (std::ranges::next_permutation(order).found);
    });
  }

  Context context{test_context(3)};
  Device device = test_device();
};

using LargeTensors = Tensors;

TEST_F(Tensors, AreFilledInEveryDtype) {
  for (const DType dtype : all_dtypes) {
    for (const int64_t count : {0, 1, 17, 257, 1025}) {
      const double held = dtype == DType::boolean ? 1 : 7;
      EXPECT_THAT(values_of(full({count}, 7, {dtype, device})), are(std::vector(count, held)));
      EXPECT_THAT(values_of(zeros({count}, {dtype, device})), are(std::vector(count, 0.0)));
    }
    EXPECT_EQ(ones({}, {dtype, device}).item(), 1);
  }
}

TEST_F(Tensors, AreWrittenOnlyInsideTheView) {
  const Tensor x = zeros({3, 4}, {.device = device});
  fill(x.slice(1, 1, 4, 2).slice(0, 0, 2), 9);
  copy(x.select(1, 2), floats({1, 2, 3}).to(device));
  EXPECT_THAT(values_of(x), are({0, 9, 1, 9, 0, 9, 2, 9, 0, 0, 3, 0}));
}

TEST_F(Tensors, CopyInAnyOrder) {
  for (const Shape& shape : {Shape{33, 17}, Shape{16, 64}, Shape{3, 1, 65}, Shape{2, 17, 3, 5}}) {
    expect_copies_in_any_order(shape);
  }
}

TEST_F(LargeTensors, CopyInAnyOrder) {
  for (const Shape& shape : {Shape{259, 301}, Shape{9, 70, 67}}) expect_copies_in_any_order(shape);
}

TEST_F(Tensors, CopyBroadcastsAndConverts) {
  const Tensor to = Tensor::empty({2, 3}, {DType::float64, device});
  copy(to, Tensor::from<std::uint8_t>({7, 255}, {2, 1}).to(device));
  EXPECT_THAT(values_of(to), are({7, 7, 7, 255, 255, 255}));
}

TEST_F(Tensors, CastBetweenAllDtypes) {
  const Tensor source = floats({0, 1, 200, 3}, {2, 2}).to(device).transpose(0, 1);
  for (const DType from : all_dtypes) {
    for (const DType to : all_dtypes) {
      const Tensor result = cast(cast(source, from), to);
      const bool truth = from == DType::boolean || to == DType::boolean;
      EXPECT_EQ(result.dtype(), to);
      EXPECT_THAT(values_of(result), truth ? are({0, 1, 1, 1}) : are({0, 200, 1, 3}));
    }
  }
}

TEST_F(Tensors, CastTruncatesAndKeepsWideIntegers) {
  const Tensor fractions = floats({-1.75, 0.25, 2.75}).to(device);
  EXPECT_THAT(values_of(cast(fractions, DType::int32)), are({-1, 0, 2}));
  EXPECT_THAT(values_of(cast(fractions, DType::boolean)), are({1, 1, 1}));
  constexpr int64_t odd = (int64_t{1} << 60) + 1;
  EXPECT_EQ(clone(Tensor::from<int64_t>({odd}).to(device)).item<int64_t>(), odd);
}

TEST_F(Tensors, AreCopiedOnlyWhenTheyMustBe) {
  const Tensor x = counting({2, 3}).to(device);
  const Tensor turned = x.transpose(0, 1);
  EXPECT_EQ(contiguous(x).raw_data(), x.raw_data());
  EXPECT_EQ(cast(turned, DType::float32).raw_data(), x.raw_data());
  EXPECT_EQ(reshape(turned, {3, 1, -1}).raw_data(), x.raw_data());
  EXPECT_THAT(values_of(reshape(turned, {6})), are({0, 3, 1, 4, 2, 5}));
  EXPECT_NE(clone(x).raw_data(), x.raw_data());
  EXPECT_EQ(clone(turned).strides(), turned.strides());
}

TEST_F(Tensors, ExplainBadArguments) {
  const Tensor x = zeros({2, 3}, {.device = device});
  const Tensor elsewhere = x.to(device.dry_run());
  EXPECT_THAT([&] { copy(x.select(0, 0), x); }, fails_with("copy", "[2, 3]", "[3]"));
  EXPECT_THAT([&] { copy(x, elsewhere); }, fails_with("copy", "dry run", ".to()"));
  EXPECT_THAT([&] { copy(x, Tensor()); }, fails_with("copy", "undefined"));
  EXPECT_THAT([&] { fill(x.expand({2, 2, 3}), 1); }, fails_with("fill", "broadcast"));
  EXPECT_THAT([&] { reshape(x, {4}); }, fails_with("reshape", "[2, 3]", "[4]"));
}

void expect_gathered_columns(int64_t rows, int64_t from, int64_t to, TensorOptions options) {
  constexpr double outside = -std::numeric_limits<double>::infinity();
  RandomSequence random(RandomStream(3));
  std::vector<std::int32_t> index(to);
  for (std::int32_t& column : index) column = static_cast<std::int32_t>(random.below(from + 4) - 2);
  std::vector<double> expected;
  for (int64_t row = 0; row < rows; ++row) {
    for (const int64_t column : index) {
      expected.push_back(column >= 0 && column < from ? double(row * from + column) : outside);
    }
  }
  const Tensor in = cast(counting({rows, from}).to(options.device), options.dtype);
  for_each_target(options.device, [&] {
    const Tensor out = full({rows, to}, NAN, options);
    kernels::launch(options.device, kernels::GatherColumns{
                                        out, in, Tensor::from(index).to(options.device), outside});
    EXPECT_TRUE(values_of(out) == expected) << rows << " rows, " << from << " to " << to;
  });
}

TEST_F(Tensors, GatherColumns) {
  for (const DType dtype : floating_dtypes) {
    for (const Shape& s :
         {Shape{0, 3, 4}, Shape{2, 0, 3}, Shape{2, 3, 0}, Shape{3, 5, 17}, Shape{2, 70, 257}}) {
      expect_gathered_columns(s[0], s[1], s[2], {dtype, device});
    }
  }
}

TEST_F(Tensors, UnpackBits) {
  const Tensor words = Tensor::from(std::vector<std::int64_t>{0b101, 0b110}).to(device);
  const Tensor bits = Tensor::empty({2, 64}, {.device = device});
  unpack_bits(bits, words);
  EXPECT_THAT(values_of(bits.slice(1, 0, 4)), are({1, 0, 1, 0, 0, 1, 1, 0}));
  const Tensor signs = Tensor::empty({1, 64, 1}, {.device = device});
  unpack_signed_planes(signs, words.view({1, 1, 2}));
  EXPECT_THAT(values_of(signs.slice(1, 0, 4)), are({1, -1, 0, 0}));
  EXPECT_THAT([&] { unpack_bits(signs, words); }, fails_with("64 float32 for each int64"));
}

TEST_F(LargeTensors, GatherColumns) { expect_gathered_columns(19, 4096, 4099, {.device = device}); }

TEST_F(Tensors, FmaChainsDoAllTheirSteps) {
  for_each_target(device, [&] {
    const kernels::FmaChains chains{counting({32}).to(device), 0.5F, 3};
    std::vector<double> expected = values_of(chains.values);
    for (double& x : expected) x = (12 * x + 66) / 8 + 12 * 1.75;
    kernels::launch(device, chains);
    EXPECT_EQ(values_of(chains.values), expected);
  });
}

}  // namespace
}  // namespace reel::testing
