#include "reel/data/loader.h"

#include <atomic>
#include <latch>
#include <map>
#include <numeric>
#include <set>
#include <thread>

#include <gtest/gtest.h>

#include "reel/core/context.h"
#include "reel/data/split.h"
#include "reel/data/subset.h"

#include "data/made_rows.h"
#include "support/errors.h"

namespace reel {
namespace {

using ::testing::ElementsAre;
using testing::fails_with;
using ::testing::IsEmpty;
using testing::MadeRows;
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
  for (const auto& [x, y] : std::forward<Batches>(batches)) {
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
  EXPECT_THAT([] { TensorDataset(Tensor(), counting({3})); }, fails_with("x is undefined"));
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

TEST(Loader, GivesOneShardOfEachBatch) {
  EXPECT_THAT(batch_sizes(9, {.batch_size = 7, .shard = {0, 3}}), ElementsAre(3, 1));
  EXPECT_THAT(batch_sizes(9, {.batch_size = 7, .shard = {2, 3}}), ElementsAre(2, 0));
  EXPECT_THAT(batch_sizes(9, {.batch_size = 7, .shard = {0, 0}}), ElementsAre(0, 0));
  const MadeRows made(9);
  EXPECT_THAT(rows_in(Loader(made, {.batch_size = 7, .shard = {1, 3}})), ElementsAre(3, 4, 8));
  EXPECT_THAT([&] { Loader(made, {.shard = {3, 3}}); }, fails_with("no shard 3 among 3"));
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

TEST(Loader, ShufflesManyRowsEvenly) {
  constexpr std::int64_t rows = 100'003;  // too many for a table
  const MadeRows dataset(rows);
  const Loader loader(dataset, {.batch_size = rows, .shuffle = true, .workers = 0});
  const Rows order = loader.epoch(0).rows(0);
  EXPECT_NE(order, loader.epoch(1).rows(0));

  // Neither a row's place nor the row before it tells which tenth of the data it comes from.
  std::map<Rows, double> by_place;
  std::map<Rows, double> by_neighbour;
  for (std::int64_t i = 1; i < rows; ++i) {
    ++by_place[{i * 10 / rows, order[i] * 10 / rows}];
    ++by_neighbour[{order[i - 1] * 10 / rows, order[i] * 10 / rows}];
  }
  for (const auto& counts : {by_place, by_neighbour}) {
    ASSERT_EQ(counts.size(), 100);
    for (const auto& [tenths, count] : counts) EXPECT_NEAR(count, 1000, 150);
  }
  Rows sorted = order;
  std::ranges::sort(sorted);
  EXPECT_TRUE(sorted == counting({rows}).to_vector<std::int64_t>());
}

TEST(Loader, WorkersGiveTheSameBatches) {
  const MadeRows dataset(101);
  LoaderOptions options{.batch_size = 10, .shuffle = true, .merge_single_last_row = true};
  options.workers = 0;
  const Rows expected = rows_in(Loader(dataset, options).epoch(3));
  for (const std::optional<int> workers : {std::optional<int>(), {1}, {4}}) {
    options.workers = workers;
    options.prefetch = workers.value_or(2);
    const Loader loader(dataset, options);
    EXPECT_EQ(rows_in(loader.epoch(3)), expected);
    EXPECT_EQ(rows_in(loader.epoch(3, 7)), Rows(expected.begin() + 70, expected.end()));
    EXPECT_THAT(rows_in(loader.epoch(3, 10)), IsEmpty());
    EXPECT_THAT([&] { loader.epoch(3, 11); }, fails_with("no batch 11 among 10"));
  }
}

TEST(Loader, BatchesMayBeKeptAndAskedForInAnyOrder) {
  const MadeRows dataset(40);
  const Loader loader(dataset, {.batch_size = 4, .shuffle = true, .workers = 2});
  std::vector<Batch> kept;
  Rows expected;
  for (const auto& [number, batch] : {std::pair(0, 5), {0, 6}, {1, 7}, {0, 7}, {0, 7}, {0, 0}}) {
    kept.push_back(loader.epoch(number)[batch]);
    std::ranges::copy(loader.epoch(number).rows(batch), std::back_inserter(expected));
  }
  EXPECT_EQ(rows_in(kept), expected);
}

TEST(Loader, WorkersShareABatchAndRunAhead) {
  std::latch first_batch(3);
  std::latch last_row(1);
  const MadeRows dataset(9, [&](std::int64_t row) {
    if (row < 3) first_batch.arrive_and_wait();  // so one thread alone would never end
    if (row == 8) last_row.count_down();
  });
  const Epoch epoch = Loader(dataset, {.batch_size = 3, .workers = 2}).epoch(0);
  EXPECT_THAT(epoch[0].y.to_vector(), ElementsAre(0, 1, 2));
  last_row.wait();
  EXPECT_THAT(epoch[1].y.to_vector(), ElementsAre(3, 4, 5));
}

TEST(Loader, AugmentsBySeedEpochAndRowAlone) {
  const MadeRows dataset(23);
  const auto noise = [&](LoaderOptions options, std::int64_t epoch = 0) {
    std::map<float, float> by_row;
    for (const auto& [x, y] : Loader(dataset, options).epoch(epoch)) {
      for (std::int64_t i = 0; i < y.size(0); ++i) {
        by_row[y.select(0, i).item()] = x.select(0, i).select(0, 1).item();
      }
    }
    return by_row;
  };
  const auto first = noise({.batch_size = 5, .augment = true, .workers = 0});
  EXPECT_EQ(noise({.batch_size = 8, .shuffle = true, .augment = true, .workers = 3}), first);
  EXPECT_NE(first.at(0), first.at(1));
  EXPECT_NE(noise({.augment = true}, 1), first);
  EXPECT_NE(noise({.seed = 1, .augment = true}), first);
  EXPECT_EQ(noise({}).at(4), 9);
}

TEST(Loader, AWorkersErrorComesWithItsBatch) {
  const MadeRows dataset(40, [](std::int64_t row) {
    if (row >= 21 && row < 24) throw Error(std::to_string(row) + ".png is damaged");
  });
  const Epoch epoch = Loader(dataset, {.batch_size = 4, .workers = 3}).epoch(0);
  for (int batch = 0; batch < 5; ++batch) EXPECT_EQ(epoch[batch].y.to_vector()[0], 4 * batch);
  EXPECT_THAT([&] { epoch[5]; }, fails_with("21.png is damaged"));
  EXPECT_THAT([&] { epoch[5]; }, fails_with("21.png is damaged"));
  EXPECT_THAT(epoch[6].y.to_vector(), ElementsAre(24, 25, 26, 27));
}

TEST(Loader, LeavingALoopStopsTheWorkers) {
  std::atomic<int> reading = 0;
  std::atomic<int> read = 0;
  const MadeRows dataset(1000, [&](std::int64_t) {
    ++reading;
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    ++read;
    --reading;
  });
  Loader loader(dataset, {.batch_size = 10, .workers = 3});
  const auto first_only = [&] {
    for (const Batch& batch : loader) throw Error(to_string(batch.x.shape()));
  };
  EXPECT_THAT(first_only, fails_with("[10, 2]"));
  const int at_the_end = read;
  EXPECT_EQ(reading, 0);
  EXPECT_LE(at_the_end, 30);
  std::this_thread::sleep_for(std::chrono::milliseconds(3));
  EXPECT_EQ(read, at_the_end);
}

TEST(Loader, ADryRunReadsNothingAndForeseesTheBuffers) {
  const auto peak = [](const Dataset& dataset, LoaderOptions options) {
    Context context;
    for (const Batch& batch : Loader(dataset, options)) {
      EXPECT_EQ(batch.x.device(), options.device);
    }
    return context.memory(options.device).peak;
  };
  const MadeRows readable(650);
  const MadeRows unreadable(650, [](std::int64_t) { ADD_FAILURE(); });
  constexpr std::int64_t batch_bytes = 64 * (2 * 4 + 8);
  for (const int prefetch : {1, 3}) {
    LoaderOptions options{.batch_size = 64, .prefetch = prefetch};
    EXPECT_EQ(peak(readable, options), (prefetch + 1) * batch_bytes);
    options.device = Device::cpu().dry_run();
    EXPECT_EQ(peak(unreadable, options), (prefetch + 1) * batch_bytes);
  }
  EXPECT_EQ(peak(numbered(650), {.batch_size = 64}), 64 * 3 * 8);  // in memory, so no buffers

  const Context tight({.memory_limit = batch_bytes});
  EXPECT_THROW(Loader(readable, {.batch_size = 64}), OutOfMemory);
}

TEST(Loader, LabelsMayBeAbsent) {
  const TensorDataset dataset(counting({5, 2}));
  const auto [x, y] = Loader(dataset, {.batch_size = 3}).epoch(0)[1];
  EXPECT_THAT(x.to_vector(), ElementsAre(6, 7, 8, 9));
  EXPECT_FALSE(y.defined());
}

TEST(Subset, RepeatsRowsAndAugmentsEachRepeatAnew) {
  const MadeRows whole(10);
  const Subset bag(whole, {7, 2, 7});
  EXPECT_THAT(rows_in(Loader(bag, {.batch_size = 2})), ElementsAre(7, 2, 7));
  const Tensor x = Loader(bag, {.batch_size = 3, .augment = true}).epoch(0)[0].x;
  EXPECT_NE(x.select(0, 0).to_vector(), x.select(0, 2).to_vector());
  EXPECT_THAT([&] { Subset(whole, {10}); }, fails_with("no row 10 among 10"));
}

TensorDataset sorted_by_class(const Rows& class_sizes) {
  Rows labels;
  for (std::int64_t label = 0; label < std::ssize(class_sizes); ++label) {
    labels.resize(labels.size() + class_sizes[label], label);
  }
  return {counting({std::ssize(labels), 1}), Tensor::from(labels)};
}

TEST(Split, KeepsTheSharesOfClasses) {
  const TensorDataset dataset = sorted_by_class({50, 28, 1, 21});
  const RowSplit split = split_rows(dataset, 0.2, 1);
  Rows tested(4);
  for (const std::int64_t row : split.test) ++tested[dataset.class_of(row).value_or(-1)];
  EXPECT_THAT(tested, ElementsAre(10, 6, 0, 4));

  Rows all;
  std::ranges::merge(split.train, split.test, std::back_inserter(all));
  EXPECT_EQ(all, counting({100}).to_vector<std::int64_t>());
  EXPECT_EQ(split_rows(dataset, 0.2, 1).test, split.test);
  EXPECT_NE(split_rows(dataset, 0.2, 2).test, split.test);
}

TEST(Split, LeavesNeitherSideEmptyByRounding) {
  const MadeRows dataset(4);
  EXPECT_EQ(split_rows(dataset, 0.01).test.size(), 1);
  EXPECT_EQ(split_rows(dataset, 0.99).train.size(), 1);
  EXPECT_THAT(split_rows(dataset, 0).test, IsEmpty());
  EXPECT_THAT([&] { split_rows(dataset, 1); }, fails_with("below 1, got 1"));
}

TEST(Fingerprint, TellsChangedDataAndRows) {
  const Tensor x = counting({5000, 4});
  const TensorDataset dataset(x, counting({5000}));
  std::set<std::uint64_t> seen = {dataset.fingerprint()};
  EXPECT_TRUE(seen.contains(TensorDataset(counting({5000, 4}), counting({5000})).fingerprint()));

  x.data<std::int64_t>()[12'345] = 0;
  for (const std::uint64_t other :
       {dataset.fingerprint(), TensorDataset(x).fingerprint(),
        TensorDataset(x.view({5000, 2, 2})).fingerprint(), Subset(dataset, {1, 2}).fingerprint(),
        Subset(dataset, {2, 1}).fingerprint()}) {
    EXPECT_TRUE(seen.insert(other).second);
  }
}

TEST(FakeBatch, HasTheShapeAndDependsOnTheSeed) {
  const auto [x, y] = fake_batch({200, 3, 4, 5}, {.classes = 3});
  EXPECT_EQ(x.shape(), (Shape{200, 3, 4, 5}));
  EXPECT_EQ(x.stride(1), 1);
  const Rows labels = y.to_vector<std::int64_t>();
  EXPECT_THAT(std::set(labels.begin(), labels.end()), ElementsAre(0, 1, 2));
  EXPECT_EQ(fake_batch(x.shape()).x.to_vector(), x.to_vector());
  EXPECT_NE(fake_batch(x.shape(), {.seed = 1}).x.to_vector(), x.to_vector());
  EXPECT_EQ(fake_batch({6, 2}, {.outputs = 7}).y.shape(), (Shape{6, 7}));
}

}  // namespace
}  // namespace reel
