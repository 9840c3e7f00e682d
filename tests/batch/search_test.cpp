#include "reel/batch/search.h"

#include <algorithm>

#include <fmt/format.h>

#include "reel/autograd/functional.h"
#include "reel/chess/training.h"
#include "reel/kernels/tensors.h"

#include "support/errors.h"
#include "support/temp_folder.h"
#include "train/measured_peak.h"

namespace reel::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Kind = BatchTry::Kind;

constexpr std::int64_t kib = 1024;
const BatchSearchOptions untimed{.timing_seconds = 0};
const BatchSearchOptions probing{.method = BatchMethod::probe, .timing_seconds = 0};

// Up to 16 KiB the pool rounds a whole number of KiB to itself.
void take_a_kib_a_row(Device device, std::int64_t rows) {
  std::vector<Tensor> held(rows);
  for (Tensor& row : held) row = Tensor::empty({kib}, {DType::uint8, device});
}
void on_the_cpu(std::int64_t rows) { take_a_kib_a_row({}, rows); }

std::vector<std::int64_t> sizes_of(const BatchSearch& search, Kind kind) {
  std::vector<std::int64_t> sizes;
  for (const BatchTry& attempt : search.tries) {
    if (attempt.kind == kind) sizes.push_back(attempt.batch_size);
  }
  return sizes;
}

TEST(BatchSearch, ProbeDoublesAndBisectsAndLogsEachTry) {
  const Context context({.memory_limit = 200 * kib});
  std::vector<std::string> log;
  BatchSearchOptions options = untimed;
  options.on_try = [&](const BatchTry& attempt) { log.push_back(to_string(attempt)); };
  const BatchSearch search = probe_batch_size(on_the_cpu, options);
  EXPECT_EQ(search.largest, 200);
  EXPECT_EQ(search.peak_bytes, 200 * kib);
  EXPECT_EQ(search.limited_by, BatchBound::memory);
  EXPECT_THAT(sizes_of(search, Kind::real_steps),
              ElementsAre(64, 128, 256, 192, 224, 208, 200, 204, 202, 201));
  ASSERT_EQ(log.size(), 10U);
  EXPECT_THAT(log[1], ::testing::ContainsRegex("128 +128.0 KiB +fits"));
  EXPECT_THAT(log[2], ::testing::ContainsRegex("256 +> 201.0 KiB +too large"));
}

TEST(BatchSearch, FindsEveryBoundaryFromEveryStart) {
  for (std::int64_t limit = 1; limit <= 20; ++limit) {
    for (const std::int64_t start : {1, 3, 8, 64}) {
      const BatchSearch search = search_batch_size(
          {take_a_kib_a_row},
          {.start = start, .max = 17, .memory_limit = limit * kib, .timing_seconds = 0});
      EXPECT_EQ(search.largest, std::min<std::int64_t>(limit, 17));
      EXPECT_EQ(search.limited_by, limit < 17 ? BatchBound::memory : BatchBound::max);
      EXPECT_THAT(sizes_of(search, Kind::real_steps), ElementsAre(search.largest));
    }
  }
}

TEST(BatchSearch, BothMethodsAgreeWhereMemoryDoesNotRiseSteadily) {
  const BatchJob job{
      [](Device device, std::int64_t rows) { take_a_kib_a_row(device, rows + rows * 7 % 5 * 3); }};
  for (std::int64_t limit = 30; limit < 60; ++limit) {
    const Context context({.memory_limit = limit * kib});
    const std::int64_t largest = search_batch_size(job, untimed).largest;
    EXPECT_EQ(search_batch_size(job, probing).largest, largest);
    EXPECT_NO_THROW(job.rehearse({}, largest));
    EXPECT_THROW(job.rehearse({}, largest + 1), OutOfMemory);
  }
}

TEST(BatchSearch, LiveTensorsCountAgainstTheLimit) {
  Context context({.memory_limit = 100 * kib});
  const Tensor held = Tensor::empty({16 * kib}, {DType::uint8});
  for (const BatchSearchOptions& options : {untimed, probing}) {
    const BatchSearch search = search_batch_size({take_a_kib_a_row}, options);
    EXPECT_EQ(search.largest, 84);
    EXPECT_EQ(search.peak_bytes, 100 * kib);
  }
  EXPECT_EQ(context.memory().peak, 16 * kib);
}

TEST(BatchSearch, RealStepsOverruleAPrediction) {
  const Context context({.memory_limit = 100 * kib});
  const BatchJob job{[](Device device, std::int64_t rows) {
    take_a_kib_a_row(device, device.is_dry_run() ? rows : rows + 10);
  }};
  EXPECT_EQ(search_batch_size(job, untimed).largest, 90);
}

TEST(BatchSearch, OnlyOutOfMemoryCountsAsTooLarge) {
  const auto broken = [](std::int64_t rows) {
    if (rows > 100) throw Error("out of memory, it says");
  };
  EXPECT_THAT([&] { probe_batch_size(broken, untimed); }, fails_with("it says"));
  EXPECT_THROW(probe_batch_size([](std::int64_t) { throw std::bad_alloc(); }), std::bad_alloc);
  const BatchJob job{[](Device, std::int64_t) { throw Error("a bad shape"); }};
  EXPECT_THAT([&] { search_batch_size(job, {.start = 1}); }, fails_with("a bad shape"));
}

TEST(BatchSearch, RefusesWhatItCannotSearch) {
  const BatchJob job{take_a_kib_a_row};
  EXPECT_THAT([&] { search_batch_size({}); }, fails_with("no function"));
  EXPECT_THAT([&] { search_batch_size(job, {.start = 0}); }, fails_with("start and max"));
  EXPECT_THAT([&] { search_batch_size(job, {.timing_seconds = -1}); }, fails_with("timing"));
  const BatchJob deaf{[](Device, std::int64_t rows) { on_the_cpu(rows); }};
  EXPECT_THAT([&] { search_batch_size(deaf); }, fails_with("no tensor", "probe_batch_size"));
}

TEST(BatchSearch, AHundredRowsAndAmpleMemoryGiveAHundred) {
  const SmallRun run("digits-mlp", {}, 100, 10);
  for (const BatchSearchOptions& options : {untimed, probing}) {
    const BatchSearch search = search_batch_size(batch_job(run.recipe, run.data), options);
    EXPECT_EQ(search.largest, 100);
    EXPECT_EQ(search.limited_by, BatchBound::data);
    EXPECT_THAT(search.limit.source, HasSubstr("free, less a margin of"));
  }
}

TEST(BatchSearch, IfNothingFitsTheErrorTellsWhatTheSmallestBatchNeeds) {
  for (const auto& [model, smallest] :
       {std::pair{"digits-mlp", 1}, {"linear(99) batchnorm linear(classes)", 2}}) {
    SmallRun run(model, {144}, 20, 10);
    const std::int64_t needed = run.measured_peak(smallest, {});
    const BatchJob job = batch_job(run.recipe, run.data);
    for (const BatchSearchOptions& options : {untimed, probing}) {
      {
        const Context enough({.memory_limit = needed});
        EXPECT_EQ(search_batch_size(job, options).largest, smallest);
      }
      const Context too_little({.memory_limit = needed / 3});
      EXPECT_THAT([&] { search_batch_size(job, options); },
                  fails_with(fmt::format("a batch of {} needs", smallest), fmt::to_string(needed)));
    }
  }
  const Context context({.memory_limit = 100});
  EXPECT_THAT([] { probe_batch_size(on_the_cpu); },
              fails_with("a batch of 1 needs at least 1.0 KiB"));
}

// Adam's moments, the copies for checkpoints and early stopping, and an evaluation that takes more
// than a step all come after the first forward pass.
TEST(BatchSearch, TheAnswerSurvivesWholeEpochsAndEvaluation) {
  const Batch rows = fake_batch({101, 30}, {.classes = 3});
  const TensorDataset data(rows.x, rows.y);
  const auto make = [](Device device) {
    return nn::build_model({"linear(200) batchnorm relu linear(3)", {30}}, {.device = device});
  };
  const auto adam = [](const nn::Model& model) { return nn::Adam(model.parameters()); };
  for (const std::int64_t test_batch : {1, 60}) {
    const TempFolder folder;
    FitOptions options{.epochs = 2, .patience = 5};
    options.evaluate = [&](const nn::Model& model) {
      return evaluate(model, cross_entropy, data, {test_batch});
    };
    options.checkpoint = {.file = folder / "checkpoint", .every = 2};
    const Context context({.memory_limit = 550 * kib});
    const BatchSearch search =
        search_batch_size(batch_job(make, adam, cross_entropy, data, options), untimed);
    EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
    const auto train_at = [&](std::int64_t size) {
      options.batch_size = size;
      nn::Model model = make({});
      nn::Adam optimizer = adam(model);
      fit(model, optimizer, cross_entropy, data, options);
    };
    train_at(search.largest);
    EXPECT_EQ(Context::current().memory().peak, search.peak_bytes);
    EXPECT_EQ(batch_size_of_checkpoint(folder / "checkpoint"), search.largest);
    std::filesystem::remove(folder / "checkpoint");
    EXPECT_THROW(train_at(search.largest + 1), OutOfMemory);
  }
}

TEST(BatchSearch, LeavesTheBitsOfTrainingAsTheyWere) {
  SmallRun run("linear(20) batchnorm relu dropout(0.5) linear(classes)", {9}, 50, 10);
  run.recipe.fit.batch_size = 16;
  const auto weights = [&](bool search_first) {
    nn::Model model = make_model(run.recipe, run.data, {.seed = 3});
    if (search_first) search_batch_size(batch_job(run.recipe, run.data), {.timing_seconds = 0.01});
    train(model, run.recipe, run.data);
    std::vector<std::vector<float>> values;
    for (const auto& entry : model.state_dict()) values.push_back(entry.second.to_vector());
    return values;
  };
  const auto direct = weights(false);
  EXPECT_EQ(weights(true), direct);
}

TEST(BatchSearch, NoSizeDiverges) {
  SmallRun run("digits-mlp", {}, 50, 10);
  run.recipe.optimizer.lr = 1e30;
  EXPECT_GT(search_batch_size(batch_job(run.recipe, run.data), {.timing_seconds = 0.05}).fastest,
            0);
}

TEST(BatchSearch, RecommendsTheSmallestSizeThatIsNearlyTheFastest) {
  const std::map<std::int64_t, double> samples_a_ms{{8, 10},   {16, 50},  {32, 93},  {64, 100},
                                                    {128, 80}, {256, 70}, {512, 60}, {600, 55}};
  std::vector<std::int64_t> timed;
  const BatchJob job{.rehearse = take_a_kib_a_row,
                     .time_step = [&](Device, std::int64_t size, double) {
                       timed.push_back(size);
                       return double(size) / samples_a_ms.at(size);
                     }};
  const BatchSearchOptions options{.memory_limit = 600 * kib, .timing_seconds = 1e6};
  EXPECT_EQ(recommend_batch_size(job, options), 32);
  EXPECT_THAT(timed, ElementsAre(8, 16, 32, 64, 128, 256));

  const BatchSearch search = search_batch_size(job, options);
  EXPECT_EQ(search.fastest, 64);
  EXPECT_EQ(search.recommended, 32);
  EXPECT_THAT(sizes_of(search, Kind::timing), ElementsAre(8, 16, 32, 64, 128, 256, 512, 600));
  const TempFolder folder;
  search.save_csv(folder / "tries.csv");
  EXPECT_THAT(folder.read("tries.csv"),
              ::testing::ContainsRegex("\ntiming,64,1,65536,[^,]+,0.64,100000\n"));

  const BatchSearch hurried = search_batch_size(job, {.max = 600, .timing_seconds = 1e-12});
  EXPECT_THAT(sizes_of(hurried, Kind::timing), ElementsAre(8));
}

TEST(BatchSearch, TimesAnyFunction) {
  const BatchSearch search = probe_batch_size(on_the_cpu, {.max = 4, .timing_seconds = 0.01});
  EXPECT_THAT(search.fastest, ::testing::AnyOf(1, 2, 4));
  EXPECT_GT(search.tries.back().samples_per_second(), 0);
}

TEST(BatchSearch, ABatchThatIsTooLargeIsRefusedWithTheSizesThatFit) {
  SmallRun run("small-cnn", {1, 8, 8}, 200, 10);
  run.recipe.fit.epochs = 2;  // only from the second step on is the optimizer's state there
  const Context context({.memory_limit = run.predicted_peak(40, {})});
  const BatchJob job = batch_job(run.recipe, run.data);
  const std::int64_t largest = search_batch_size(job, untimed).largest;
  check_batch_size(job, largest);
  std::string message;
  try {
    check_batch_size(job, 200);
  } catch (const OutOfMemory& error) {
    message = error.what();
  }
  ASSERT_THAT(message, HasSubstr(fmt::format("--batch-size {} would fit", largest)));
  ASSERT_THAT(message, HasSubstr("--micro-batch-size"));
  run.recipe.fit.micro_batch_size = std::stol(message.substr(message.rfind(' ')));
  EXPECT_NO_THROW(run.measured_peak(200, {}));
  run.recipe.fit.micro_batch_size =
      200 / (200 / run.recipe.fit.micro_batch_size - 1) + 1;  // fewer parts
  EXPECT_THROW(run.measured_peak(200, {}), OutOfMemory);
}

TEST(BatchSearch, IsExactForTheSevenNamedModelsMadeNarrow) {
  for (const char* name : seven_models) {
    SCOPED_TRACE(name);
    SmallRun run(name, {4, 12, 12}, 11, 9);
    run.narrow();
    expect_exact_search(run, 4, {});
  }
}

// Each size is one at which some kernel cuts its work into more blocks.
TEST(BatchSearch, ALargerBatchNeverNeedsLessMemory) {
  for (const int threads : {2, 16}) {
    const Context context({.threads = threads});
    for (const char* name : {"digits-mlp", "small-cnn", "chess-mlp", "chess-conv", "alexnet"}) {
      TrainingData data = fake_data(name);
      Recipe recipe = recipe_for(name, data);
      for (const std::int64_t size : {8, 16, 32, 108, 126, 256, 264}) {
        recipe.fit.batch_size = size;
        const std::int64_t smaller = peak_bytes(recipe, data, {});
        recipe.fit.batch_size = size + 1;
        EXPECT_GE(peak_bytes(recipe, data, {}), smaller) << name << " after " << size;
      }
    }
  }
}

TEST(BatchSearch, IsExactForChess) {
  Recipe recipe = chess::recipe_for("conv(4, padding=1) batchnorm relu movehead");
  const chess::GameSplit games = chess::split_by_game(chess::random_positions(700, 1), 0.3, 1);
  const Context context({.memory_limit = 5000 * kib});
  const BatchSearch search = search_batch_size(
      chess::batch_job(recipe, {games.train.position_count(), games.test.position_count()}),
      {.timing_seconds = 0.01});
  const auto train_at = [&](std::int64_t size) {
    recipe.fit.batch_size = size;
    chess::Network network = chess::make_network(recipe.description, chess::Planes::full);
    chess::train(network, recipe, games);
  };
  train_at(search.largest);
  EXPECT_EQ(Context::current().memory().peak, search.peak_bytes);
  EXPECT_THROW(train_at(search.largest + 1), OutOfMemory);
}

}  // namespace
}  // namespace reel::testing
