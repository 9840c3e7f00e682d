#include "reel/core/tensor.h"

#include <array>
#include <cmath>
#include <limits>
#include <sstream>

#include "reel/core/layout.h"
#include "reel/core/random.h"

#include "support/errors.h"
#include "support/tensors.h"

namespace reel::testing {
namespace {

using std::int64_t;

constexpr int64_t most = std::numeric_limits<int64_t>::max();

TEST(Shape, CountsElements) {
  EXPECT_EQ(Shape().numel(), 1);
  EXPECT_EQ(Shape({2, 3, 4}).numel(), 24);
  EXPECT_EQ(Shape({2, 0, 4}).numel(), 0);
  EXPECT_EQ(Shape({1 << 20, 1 << 20}).numel(), int64_t{1} << 40);
}

TEST(Shape, RefusesWhatNoTensorCouldHave) {
  EXPECT_THAT([] { Shape({2, -3}).numel(); }, fails_with("[2, -3]", "negative"));
  EXPECT_THAT([] { Shape({most, 2}).numel(); }, fails_with("too many"));
  EXPECT_THAT([] { Shape({0, 1LL << 32, 1LL << 32}).numel(); }, fails_with("too many"));
  EXPECT_THAT([] { Shape({1, 1, 1, 1, 1, 1, 1, 1, 1}).numel(); }, fails_with("at most 8", "9"));
  EXPECT_THAT([] { Shape({1, 1, 1, 1, 1, 1, 1, 1}).push_back(1); }, fails_with("at most 8"));
}

TEST(Shape, EqualsAnotherWhateverItsHistory) {
  Shape shape = {2, 3, 4};
  shape.insert(1, 7);
  shape.erase(2);
  shape.erase(0);
  EXPECT_EQ(shape, Shape({7, 4}));
  EXPECT_NE(shape, Shape({7, 4, 0}));
  EXPECT_EQ(to_string(shape), "[7, 4]");
}

TEST(Shape, Broadcasts) {
  EXPECT_EQ(broadcast_shapes("op", {4, 1}, {2, 1, 3}), Shape({2, 4, 3}));
  EXPECT_EQ(broadcast_shapes("op", {1}, {0}), Shape({0}));
  EXPECT_EQ(broadcast_shapes("op", {5}, {}), Shape({5}));
  EXPECT_THAT([] { broadcast_shapes("op", {0}, {2}); }, fails_with("op:", "[0]", "[2]"));
}

TEST(Tensor, KeepsTypeAndValues) {
  const Tensor big = Tensor::from<int64_t>({most, -1}, {2, 1});
  EXPECT_EQ(big.dtype(), DType::int64);
  EXPECT_EQ(big.to_vector<int64_t>(), std::vector<int64_t>({most, -1}));
  EXPECT_THAT(values_of(Tensor::from<bool>({true, false})), are({1, 0}));
  EXPECT_EQ(floats({2.5}, {}).item(), 2.5);
  EXPECT_EQ(floats({}).shape(), Shape({0}));
}

TEST(Tensor, ExplainsMisuse) {
  const Tensor x = counting({2, 3});
  EXPECT_THAT([&] { x.item(); }, fails_with("item", "[2, 3]"));
  EXPECT_THAT([&] { x.data<double>(); }, fails_with("float64", "float32"));
  EXPECT_THAT([&] { x.size(2); }, fails_with("size", "dimension 2"));
  EXPECT_THAT([&] { x.stride(-3); }, fails_with("stride", "dimension -3"));
  EXPECT_THAT([] { floats({1, 2, 3}, {2, 2}); }, fails_with("3 elements", "[2, 2]"));
  EXPECT_THAT([] { Tensor().item(); }, fails_with("undefined"));
  EXPECT_THAT([] { Tensor().view({1}); }, fails_with("undefined"));
}

TEST(View, SharesItsElements) {
  const Tensor x = counting({2, 3});
  EXPECT_TRUE(x.is_sole_owner());
  const Tensor column = x.select(1, -1);
  *column.data<float>() = 9;
  EXPECT_THAT(values_of(x), are({0, 1, 9, 3, 4, 5}));
  EXPECT_FALSE(x.is_sole_owner());
  EXPECT_EQ(x.to(Device::cpu()).raw_data(), x.raw_data());
}

TEST(View, SlicesAsPythonDoes) {
  const Tensor x = counting({6});
  EXPECT_THAT(values_of(x.slice(0, 1, -1, 2)), are({1, 3}));
  EXPECT_THAT(values_of(x.slice(0, -2, most)), are({4, 5}));
  EXPECT_THAT(values_of(x.slice(0, -most, 2)), are({0, 1}));
  EXPECT_THAT(values_of(x.slice(0, 2, 6, most)), are({2}));
  EXPECT_THAT(values_of(x.slice(0, 4, 2)), are({}));
  EXPECT_THAT(values_of(x.slice(0, 6, 9)), are({}));
}

TEST(View, PermutesAndExpands) {
  const Tensor x = counting({2, 3});
  EXPECT_THAT(values_of(x.transpose(0, -1)), are({0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(counting({2, 3, 4}).permute({2, 0, 1}).strides(), Strides({1, 12, 4}));
  EXPECT_EQ(x.unsqueeze(-1).shape(), Shape({2, 3, 1}));
  EXPECT_THAT(values_of(counting({2}).unsqueeze(1).expand({2, 2, 2})),
              are({0, 0, 1, 1, 0, 0, 1, 1}));
  EXPECT_FALSE(x.transpose(0, 1).is_contiguous());
  EXPECT_TRUE(x.slice(0, 1, 2).transpose(0, 1).is_contiguous());
}

TEST(View, ExplainsWhatCannotBeSeen) {
  const Tensor x = counting({2, 3});
  EXPECT_THAT([&] { x.view({4, -1}); }, fails_with("view", "[2, 3]", "[4, -1]"));
  EXPECT_THAT([&] { x.view({-1, -1}); }, fails_with("view", "[-1, -1]"));
  EXPECT_THAT([&] { counting({0}).view({0, -1}); }, fails_with("cannot infer"));
  EXPECT_THAT([&] { x.transpose(0, 1).view({6}); }, fails_with("view", "reshape()"));
  EXPECT_THAT([&] { x.permute({0, 0}); }, fails_with("permute", "[0, 0]"));
  EXPECT_THAT([&] { x.permute({1}); }, fails_with("permute", "[1]"));
  EXPECT_THAT([&] { x.slice(0, 0, 2, 0); }, fails_with("slice", "step"));
  EXPECT_THAT([&] { x.select(1, 3); }, fails_with("select", "index 3", "[2, 3]"));
  EXPECT_THAT([&] { x.expand({1, 3}); }, fails_with("expand", "[2, 3]", "[1, 3]"));
}

TEST(View, StaysInsideItsStorage) {
  const Tensor x = counting({6});
  EXPECT_THAT(values_of(x.slice(0, 2, 4).as_strided({2, 2}, {4, 1}, -2)), are({0, 1, 4, 5}));
  EXPECT_THAT([&] { x.as_strided({2, 3}, {3, 1}, 1); }, fails_with("outside the storage"));
  EXPECT_THAT([&] { x.as_strided({1}, {1}, -1); }, fails_with("outside the storage"));
  EXPECT_THAT([&] { x.as_strided({5}, {1LL << 62}); }, fails_with("outside the storage"));
  EXPECT_THAT([&] { x.as_strided({2}, {1}, most); }, fails_with("outside the storage"));
  EXPECT_THAT([&] { x.as_strided({2}, {-1}, 3); }, fails_with("negative"));
  EXPECT_THAT([&] { x.as_strided({2}, {1, 1}); }, fails_with("[2]", "[1, 1]"));
}

Dims random_order(int rank, RandomSequence& random) { return Dims(random.permutation(rank)); }

/// A counting tensor after a few views. Each value is still its own place in the storage.
Tensor random_view(RandomSequence& random) {
  Shape shape;
  for (int64_t rank = 1 + random.below(4); rank > 0; --rank) shape.push_back(1 + random.below(6));
  Tensor view = counting<int64_t>(shape);
  for (int64_t changes = random.below(3); changes > 0; --changes) {
    const auto dim = static_cast<int>(random.below(view.dim()));
    const int64_t kind = random.below(3);
    if (kind == 0) view = view.permute(random_order(view.dim(), random));
    if (kind == 1) view = view.slice(dim, random.below(view.size(dim)), most, 1 + random.below(2));
    if (kind == 2) {
      Shape stretched = view.shape();
      stretched.insert(dim, 1 + random.below(3));
      view = view.unsqueeze(dim).expand(stretched);
    }
  }
  return view;
}

Shape random_factors(int64_t count, RandomSequence& random) {
  Shape shape;
  for (int64_t rank = random.below(4); rank > 0; --rank) {
    int64_t factor = 1 + random.below(count);
    while (count % factor != 0) --factor;
    shape.push_back(factor);
    count /= factor;
  }
  shape.insert(static_cast<int>(random.below(shape.size() + 1)), count);
  return shape;
}

/// Whether each dimension of `shape` walks through `places` in equal steps.
bool has_strides(const std::vector<int64_t>& places, const Shape& shape) {
  for (int64_t i = 0; i < std::ssize(places); ++i) {
    int64_t place = places[0];
    int64_t unit = 1;
    for (int d = shape.size() - 1; d >= 0; unit *= shape[d--]) {
      if (shape[d] > 1) place += i / unit % shape[d] * (places[unit] - places[0]);
    }
    if (place != places[i]) return false;
  }
  return true;
}

TEST(View, ChangesShapeExactlyWhenStridesExist) {
  RandomSequence random(RandomStream(1));
  std::array<int, 2> seen = {};
  for (int round = 0; round < 5000; ++round) {
    const Tensor x = random_view(random);
    const Shape shape = random_factors(x.numel(), random);
    SCOPED_TRACE(to_string(x.shape()) + to_string(x.strides()) + " as " + to_string(shape));
    const auto places = x.to_vector<int64_t>();
    const bool possible = has_strides(places, shape);
    ++seen[possible];
    ASSERT_EQ(view_strides(x, shape).has_value(), possible);
    if (possible) {
      ASSERT_EQ(x.view(shape).to_vector<int64_t>(), places);
    }
  }
  EXPECT_THAT(seen, ::testing::Each(::testing::Gt(1000)));
}

TEST(Layout, IsDenseExactlyWhenNoPlaceIsSkippedOrRepeated) {
  RandomSequence random(RandomStream(2));
  for (int round = 0; round < 2000; ++round) {
    const Tensor x = random_view(random);
    SCOPED_TRACE(to_string(x.shape()) + to_string(x.strides()));
    auto places = x.to_vector<int64_t>();
    std::ranges::sort(places);
    const bool dense = std::ranges::adjacent_find(places) == places.end() &&
                       places.back() - places.front() + 1 == x.numel();
    ASSERT_EQ(is_dense(x), dense);
    ASSERT_EQ(span_of(x.shape(), x.strides()), places.back() - places.front() + 1);
    ASSERT_TRUE(is_dense(empty_like(x)));
    ASSERT_TRUE(!dense || has_order(x, memory_order(empty_like(x))));
  }
}

TEST(Layout, KeepsChannelsLast) {
  const Tensor image = empty_in_order({2, 3, 4, 5}, channels_last_order(4), {});
  EXPECT_EQ(image.strides(), Strides({60, 1, 15, 3}));
  EXPECT_EQ(memory_order(image), Dims({0, 2, 3, 1}));
  EXPECT_EQ(inverse_order(memory_order(image)), Dims({0, 3, 1, 2}));
}

TEST(Printing, LinesUpRowsAndNamesTheKind) {
  EXPECT_EQ(to_string(floats({1, -2.5, 30, 0.125}, {2, 2})),
            "[[ 1.0000, -2.5000],\n [30.0000,  0.1250]]\nfloat32 [2, 2] on cpu");
  EXPECT_EQ(to_string(counting<std::int64_t>({2, 2, 1}).transpose(0, 1)),
            "[[[0],\n  [2]],\n\n [[1],\n  [3]]]\nint64 [2, 2, 1] on cpu");
  EXPECT_EQ(to_string(floats({0.26}, {}), 1), "0.3  float32 [] on cpu");
  EXPECT_EQ(to_string(Tensor::from<bool>({true, false})), "[ true, false]  bool [2] on cpu");
  EXPECT_EQ(to_string(counting<std::uint8_t>({2})), "[0, 1]  uint8 [2] on cpu");
}

TEST(Printing, ChoosesANotationThatHidesNothing) {
  EXPECT_EQ(to_string(floats({1, -NAN, -INFINITY})), "[   1,  nan, -inf]  float32 [3] on cpu");
  EXPECT_EQ(to_string(floats({1e-7, 2}), 2), "[1.00e-07, 2.00e+00]  float32 [2] on cpu");
}

TEST(Printing, AbridgesAndWraps) {
  EXPECT_EQ(to_string(counting({2, 600})),
            "[[   0,    1,    2, ...,  597,  598,  599],\n"
            " [ 600,  601,  602, ..., 1197, 1198, 1199]]\nfloat32 [2, 600] on cpu");
  std::istringstream lines(to_string(counting({500})));
  for (std::string line; std::getline(lines, line);) EXPECT_LE(line.size(), 100);
}

TEST(Printing, NeedsNoValues) {
  EXPECT_EQ(to_string(Tensor()), "undefined");
  EXPECT_EQ(to_string(Tensor::empty({0, 3})), "[]  float32 [0, 3] on cpu");
  EXPECT_EQ(to_string(Tensor::empty({3}, {.device = Device().dry_run()})),
            "?  float32 [3] on cpu (dry run)");
}

}  // namespace
}  // namespace reel::testing
