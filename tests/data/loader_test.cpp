#include "reel/data/loader.h"

#include <numeric>

#include <gtest/gtest.h>

#include "support/errors.h"

namespace reel {
namespace {

using ::testing::ElementsAre;
using testing::fails_with;
using ::testing::IsEmpty;
using Rows = std::vector<std::int64_t>;

Tensor counting(const Shape& shape) {
  Rows values(shape.numel());
  std::iota(values.begin(), values.end(), 0);
  return Tensor::from(values, shape);
}

// Row n is x = [2n, 2n + 1] and y = n.
TensorDataset numbered(std::int64_t rows) { return {counting({rows, 2}), counting({rows})}; }

Rows batch_sizes(std::int64_t rows, LoaderOptions options) {
  const TensorDataset dataset = numbered(rows);
  Loader loader(dataset, options);
  Rows sizes;
  for (auto [x, y] : loader) sizes.push_back(x.size(0));
  EXPECT_EQ(loader.size(), std::ssize(sizes));
  return sizes;
}

template <class Batches>
Rows rows_in(Batches&& batches) {
  Rows rows;
  for (auto [x, y] : std::forward<Batches>(batches)) {
    for (std::int64_t i = 0; i < y.size(0); ++i) {
      rows.push_back(y.select(0, i).template item<std::int64_t>());
      EXPECT_THAT(x.select(0, i).to_vector(), ElementsAre(2 * rows.back(), 2 * rows.back() + 1));
    }
  }
  return rows;
}

TEST(TensorDataset, GathersRowsOfAnyLayout) {
  const TensorDataset dataset(counting({2, 3}).transpose(0, 1), counting({6}).slice(0, 0, 6, 2));
  const auto [x, y] = dataset.batch(Rows{2, 0, 2});
  EXPECT_EQ(x.shape(), (Shape{3, 2}));
  EXPECT_EQ(x.dtype(), DType::int64);
  EXPECT_THAT(x.to_vector(), ElementsAre(2, 5, 0, 3, 2, 5));
  EXPECT_THAT(y.to_vector(), ElementsAre(4, 0, 4));
  EXPECT_EQ(dataset.batch({}).x.shape(), (Shape{0, 2}));
}

TEST(TensorDataset, KeepsChannelsLast) {
  const Tensor images = counting({4, 2, 5, 3}).permute({0, 3, 1, 2});
  const Tensor x = TensorDataset(images, counting({4})).batch(Rows{1, 2}).x;
  EXPECT_EQ(x.strides(), images.strides());
  EXPECT_EQ(x.to_vector(), images.slice(0, 1, 3).to_vector());
}

TEST(TensorDataset, ErrorsNameTheCause) {
  EXPECT_THAT([] { TensorDataset(counting({3, 2}), counting({4})); }, fails_with("[3, 2]", "[4]"));
  EXPECT_THAT([] { TensorDataset(counting({}), counting({})); }, fails_with("rows"));
  EXPECT_THAT([] { TensorDataset(counting({3}), Tensor()); }, fails_with("y is undefined"));
  EXPECT_THAT([] { numbered(3).batch(Rows{3}); }, fails_with("no row 3 among 3"));
  EXPECT_THAT([] { numbered(3).batch(Rows{-1}); }, fails_with("no row -1"));
}

TEST(Loader, IncludesTheShortLastBatch) {
  EXPECT_THAT(batch_sizes(17, {.batch_size = 16}), ElementsAre(16, 1));
  EXPECT_THAT(batch_sizes(32, {.batch_size = 16}), ElementsAre(16, 16));
  EXPECT_THAT(batch_sizes(3, {.batch_size = INT64_MAX}), ElementsAre(3));
  EXPECT_THAT(batch_sizes(0, {.batch_size = 4, .shuffle = true}), IsEmpty());
  EXPECT_THAT([] { batch_sizes(3, {.batch_size = 0}); }, fails_with("at least 1, got 0"));
}

TEST(Loader, MergesASingleLastRowOnRequest) {
  const auto merged = [](std::int64_t rows, std::int64_t batch_size) {
    return batch_sizes(rows, {.batch_size = batch_size, .merge_single_last_row = true});
  };
  EXPECT_THAT(merged(17, 16), ElementsAre(17));
  EXPECT_THAT(merged(33, 16), ElementsAre(16, 17));
  EXPECT_THAT(merged(18, 16), ElementsAre(16, 2));
  EXPECT_THAT(merged(1, 16), ElementsAre(1));
  EXPECT_THAT(merged(2, 1), ElementsAre(1, 1));
}

TEST(Loader, OrderDependsOnTheSeedAndTheEpochAlone) {
  const TensorDataset dataset = numbered(30);
  const Rows in_order = counting({30}).to_vector<std::int64_t>();
  EXPECT_EQ(rows_in(Loader(dataset, {.batch_size = 4})), in_order);

  Loader loader(dataset, {.batch_size = 4, .shuffle = true, .seed = 5});
  const Rows first = rows_in(loader);
  const Rows second = rows_in(loader);
  EXPECT_TRUE(std::ranges::is_permutation(first, in_order));
  EXPECT_NE(first, in_order);
  EXPECT_NE(first, second);

  const Loader other(dataset, {.batch_size = 7, .shuffle = true, .seed = 5});
  EXPECT_EQ(rows_in(other.epoch(1)), second);
  EXPECT_EQ(rows_in(other.epoch(0)), first);
  EXPECT_EQ(other.epoch(1).rows(4), Rows(second.begin() + 28, second.end()));
  EXPECT_NE(rows_in(Loader(dataset, {.shuffle = true, .seed = 6})), first);
  EXPECT_THAT([&] { other.epoch(0)[5]; }, fails_with("no batch 5 among 5"));
}

TEST(Loader, ADryRunReadsNoData) {
  class Unreadable final : public Dataset {
   public:
    std::int64_t size() const override { return 10; }
    Batch empty_batch(std::int64_t count, Device device) const override {
      return {Tensor::empty({count, 3}, {.device = device}),
              Tensor::empty({count}, {DType::int64, device})};
    }

   private:
    void fill(const Batch&, std::span<const std::int64_t>) const override { ADD_FAILURE(); }
  };
  const Unreadable dataset;
  const Device device = Device::cpu().dry_run();
  const auto [x, y] = Loader(dataset, {.batch_size = 8, .device = device}).epoch(0)[1];
  EXPECT_EQ(x.shape(), (Shape{2, 3}));
  EXPECT_EQ(x.device(), device);
  EXPECT_EQ(y.dtype(), DType::int64);
}

}  // namespace
}  // namespace reel
