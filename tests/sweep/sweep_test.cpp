// Sweeps of C++ functions, and so the engine and its folder. Commands are in apps/sweep_test.cpp.
#include "reel/sweep/sweep.h"

#include <atomic>
#include <barrier>
#include <cmath>
#include <fstream>
#include <mutex>
#include <set>
#include <thread>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "reel/autograd/functional.h"
#include "reel/core/context.h"
#include "reel/kernels/random_tensors.h"
#include "reel/nn/description.h"
#include "reel/train/fit.h"

#include "support/errors.h"
#include "support/temp_folder.h"

namespace reel {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using testing::fails_with;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;

// "2 ok", for each row by rank.
std::vector<std::string> ranking(const SweepResult& result) {
  std::vector<std::string> rows;
  rows.reserve(result.rows.size());
  for (const SweepRow& row : result.rows) {
    rows.push_back(fmt::format("{} {}", row.values.front().text(), to_string(row.status)));
  }
  return rows;
}

class Sweep : public ::testing::Test {
 protected:
  // Sweeps over x, and notes each call as "x", with "/seed" and "@stop" unless those are 0.
  SweepResult run(const std::function<double(Trial&)>& loss = nullptr) {
    calls.clear();
    const auto function = [&](Trial& trial) -> TrialMetrics {
      std::string call = std::to_string(trial[x]);
      if (trial.seed != 0) call += fmt::format("/{}", trial.seed);
      if (trial.stop_after_epochs != 0) call += fmt::format("@{}", trial.stop_after_epochs);
      {
        const std::scoped_lock lock(mutex);
        calls.push_back(call);
      }
      return {{"loss", loss ? loss(trial) : trial[x]}};
    };
    return sweep({x}, function, options);
  }

  testing::TempFolder folder;
  Setting<int> x{.name = "x", .values = {1, 2, 3}};
  SweepOptions options{
      .minimize = "loss", .folder = folder.path(), .plots = false, .show_progress = false};
  std::mutex mutex;
  std::vector<std::string> calls;
};

TEST(SettingValue, ReadsBackExactlyAndRefusesAnotherType) {
  EXPECT_EQ(SettingValue(0.1F).text(), "0.1");
  EXPECT_EQ(SettingValue(0.1 + 0.2).as<double>(), 0.1 + 0.2);
  EXPECT_EQ(SettingValue((1LL << 62) + 1).as<std::int64_t>(), (1LL << 62) + 1);
  EXPECT_EQ(SettingValue("1e-1"), SettingValue(0.1));
  EXPECT_NE(SettingValue((1LL << 62) + 1), SettingValue(1LL << 62));
  EXPECT_THAT([] { SettingValue(1.5).as<int>(); }, fails_with("whole number", "1.5"));
  EXPECT_THAT([] { SettingValue(-1).as<unsigned>(); }, fails_with("fits", "-1"));
}

TEST_F(Sweep, SettingsHaveTypesDefaultsAndDevelopmentValues) {
  const Setting<int> epochs{.name = "epochs", .value = 30, .dev = 1};
  const Setting<std::string> rule{.name = "rule", .value = "sgd", .values = {"adam", "sgd"}};
  const Setting<bool> bias{.name = "bias", .value = true, .dev = false, .values = {true, false}};
  const auto seen = [&](const char* name) {
    options.folder = folder / name;
    calls.clear();
    const auto note = [&](Trial& trial) -> TrialMetrics {
      calls.push_back(fmt::format("{} {} {}", trial[epochs], trial[rule], trial[bias]));
      EXPECT_THAT([&] { trial[x]; }, fails_with("no setting 'x'"));
      return {{"loss", 0}};
    };
    sweep({epochs, rule, bias}, note, options);
    return calls;
  };
  EXPECT_THAT(seen("all"),
              ElementsAre("30 adam true", "30 adam false", "30 sgd true", "30 sgd false"));
  options.vary = {"bias"};
  EXPECT_THAT(seen("one"), ElementsAre("30 sgd true", "30 sgd false"));
  options.vary = {};
  options.dev = true;
  EXPECT_THAT(seen("dev"), ElementsAre("1 adam false", "1 sgd false"));
}

TEST_F(Sweep, NotANumberNeverWins) {
  const double losses[] = {NAN, 0.5, 0.3};
  const auto loss = [&](Trial& trial) { return losses[trial[x] - 1]; };
  EXPECT_THAT(ranking(run(loss)), ElementsAre("3 ok", "2 ok", "1 diverged"));
  EXPECT_THAT(
      folder.read("results.csv"),
      AllOf(StartsWith("run_num,x,loss,running_time,status\n1,1,,"), HasSubstr("\n3,3,0.3,")));

  std::swap(options.minimize, options.maximize);  // which ranks the same runs anew
  EXPECT_THAT(ranking(run(loss)), ElementsAre("2 ok", "3 ok", "1 diverged"));
  EXPECT_THAT(calls, IsEmpty());

  options.overwrite = true;
  EXPECT_EQ(run([](Trial&) { return INFINITY; }).best(), nullptr);
}

TEST_F(Sweep, AnExceptionFailsItsTrialOnlyAndIsRetriedOnRequest) {
  const auto loss = [&](Trial& trial) {
    if (trial[x] == 1) throw std::runtime_error("no\ndata");
    if (trial[x] == 2) throw Error("training diverged: the loss is nan at step 4");
    return 1.0;
  };
  const SweepResult result = run(loss);
  EXPECT_THAT(ranking(result), ElementsAre("3 ok", "1 failed", "2 diverged"));
  EXPECT_EQ(result.rows[1].reason, "no data");
  run();
  EXPECT_THAT(calls, IsEmpty());
  options.retry_failed = true;
  EXPECT_THAT(ranking(run()), ElementsAre("1 ok", "3 ok", "2 diverged"));
  EXPECT_THAT(calls, ElementsAre("1"));
}

TEST_F(Sweep, RepeatsGiveMeanAndSpread) {
  options.seed = 10;
  options.repeats = 3;
  x.values = {1, 2};
  const SweepResult result = run([&](Trial& trial) { return trial[x] * trial.seed; });
  EXPECT_THAT(calls, ElementsAre("1/10", "1/11", "1/12", "2/10", "2/11", "2/12"));
  EXPECT_DOUBLE_EQ(result.rows[1].metrics.at("loss"), 22);
  EXPECT_DOUBLE_EQ(result.rows[1].spread.at("loss"), 2);
  EXPECT_THAT(folder.read("results.csv"),
              StartsWith("run_num,x,loss,loss_std,repeats,running_time,status\n1,1,11,1,3,"));
  EXPECT_THAT(folder.read("runs.csv"), HasSubstr("\n2,2,12,24,"));
}

TEST_F(Sweep, GrowsButRefusesToBecomeAnother) {
  x.values = {1, 2, 2};
  run();
  EXPECT_THAT(calls, ElementsAre("1", "2"));
  x.values = {0, 2, 1};
  options.repeats = 2;
  EXPECT_THAT(ranking(run()), ElementsAre("0 ok", "1 ok", "2 ok"));
  EXPECT_THAT(calls, ElementsAre("1/1", "2/1", "0", "0/1"));

  const std::string table = folder.read("results.csv");
  x.values = {1, 2};
  options.seed = 5;
  EXPECT_THAT([&] { run(); }, fails_with("different sweep", "the seed was 0 and is now 5",
                                         "x was one of 0, 2, 1 and is now one of 1, 2"));
  EXPECT_EQ(folder.read("results.csv"), table);
}

TEST_F(Sweep, AContinuedSearchDrawsWhatAWholeOneDoesAndNoPointTwice) {
  x = {.name = "x", .range = SettingRange{1, 16}};
  for (const Search search : {Search::random, Search::tpe}) {
    options.search = search;
    options.trials = 100;
    options.overwrite = true;
    EXPECT_TRUE(run().complete);
    const std::vector<std::string> whole = calls;
    EXPECT_EQ(whole.size(), 16U);
    EXPECT_EQ(std::set(whole.begin(), whole.end()).size(), 16U);

    options.trials = 12;
    run();
    options.trials = 16;
    options.overwrite = false;
    run();
    EXPECT_EQ(calls, std::vector(whole.begin() + 12, whole.end()));
  }
}

TEST_F(Sweep, HalvingTrainsTheBestFurther) {
  x.values = {5, 3, 8, 1, 9, 2, 7, 4, 6};
  options.halving = {.max_epochs = 10};
  // 3 starts worse than 1 and 2, and overtakes them.
  const auto loss = [&](Trial& trial) {
    return trial[x] == 3 && trial.stop_after_epochs > 1 ? 0 : trial[x];
  };
  const SweepResult result = run(loss);
  EXPECT_THAT(std::vector(calls.begin() + 8, calls.end()),
              ElementsAre("6@1", "1@3", "2@3", "3@3", "3@10"));
  EXPECT_THAT(ranking(result), ElementsAre("3 ok", "1 pruned", "2 pruned", "4 pruned", "5 pruned",
                                           "6 pruned", "7 pruned", "8 pruned", "9 pruned"));
  EXPECT_EQ(result.best()->stop_after_epochs, 10);
  EXPECT_EQ(ranking(run(loss)), ranking(result));
  EXPECT_THAT(calls, IsEmpty());
}

TEST_F(Sweep, HalvingReplacesASurvivorThatDiverges) {
  options.halving = HalvingOptions();
  const auto loss = [&](Trial& trial) {
    return trial[x] == 1 && trial.stop_after_epochs == 0 ? NAN : trial[x] * 1.0;
  };
  EXPECT_THAT(ranking(run(loss)), ElementsAre("2 ok", "3 pruned", "1 diverged"));
  EXPECT_THAT(calls, ElementsAre("1@1", "2@1", "3@1", "1", "2"));
}

TEST_F(Sweep, ASurvivorResumesToTheBitsOfAnUnbrokenRun) {
  std::int64_t resumed_steps = 0;
  const auto train = [&](Trial& trial) {
    const TensorDataset data(uniform({40, 3}, -1, 1, RandomStream(1)),
                             uniform({40, 1}, 0, 1, RandomStream(2)));
    nn::Model model = nn::build_model({.text = "linear(4) tanh linear(1)", .input = {3}});
    nn::Adam optimizer(model.parameters(), {.lr = 0.01 * trial[x]});
    FitOptions fitting = trial.fit_options();
    fitting.batch_size = 8;
    fitting.epochs = 4;
    const FitResult result = fit(model, optimizer, mse_loss, data, fitting);
    resumed_steps = result.resumed_steps;
    return result.train_loss;
  };
  options.halving = HalvingOptions();
  const SweepRow best = *run(train).best();
  EXPECT_EQ(resumed_steps, 5);
  const std::string curves = fmt::format("trials/{}/seed-0/metrics.csv", best.run_num);
  const std::string resumed_curves = folder.read(curves);
  EXPECT_THAT(resumed_curves, HasSubstr("\n20,4,"));

  options.halving.reset();
  options.overwrite = true;
  const SweepResult whole = run(train);
  EXPECT_EQ(std::ranges::find(whole.rows, best.run_num, &SweepRow::run_num)->metrics, best.metrics);
  EXPECT_EQ(folder.read(curves), resumed_curves);
}

TEST_F(Sweep, TimeLimitsEndAComputationThatNeverAsks) {
  x.values = {1};
  const auto endless = [](Trial&) -> double {
    for (;;) Tensor::empty({1});
  };
  options.time_limit_seconds = 0.05;
  const SweepResult cut_short = run(endless);
  EXPECT_FALSE(cut_short.complete);
  EXPECT_THAT(cut_short.rows, IsEmpty());

  std::swap(options.time_limit_seconds, options.trial_time_limit_seconds);
  EXPECT_THAT(ranking(run(endless)), ElementsAre("1 timeout"));
}

TEST_F(Sweep, JobsRunAtOnceAndDivideTheThreads) {
  const Context context({.threads = 7});
  options.jobs = 3;
  std::barrier all_started(3);
  const auto threads = [&](Trial&) {
    all_started.arrive_and_wait();
    return Context::current().threads();
  };
  for (const SweepRow& row : run(threads).rows) EXPECT_EQ(row.metrics.at("loss"), 2);
  EXPECT_EQ(calls.size(), 3U);
}

TEST_F(Sweep, WorkersShareAFolderAndRunEachRoundOnce) {
  x = {.name = "x", .range = SettingRange{1, 27}};
  options.trials = 27;
  options.halving = {.max_epochs = 27};
  std::atomic<int> rounds = 0;
  const auto function = [&](Trial& trial) -> TrialMetrics {
    ++rounds;
    return {{"loss", trial[x]}};
  };
  std::vector<std::vector<std::string>> rankings(4);
  {
    std::vector<std::jthread> workers;
    workers.reserve(rankings.size());
    for (auto& each : rankings)
      workers.emplace_back([&] { each = ranking(sweep({x}, function, options)); });
  }
  EXPECT_EQ(rounds, 27 + 9 + 3 + 1);
  EXPECT_THAT(rankings, ::testing::Each(AllOf(::testing::SizeIs(27), rankings.front())));
  EXPECT_EQ(rankings.front().front(), "1 ok");
}

TEST_F(Sweep, ARunOnAnotherMachineIsTakenOverOnlyWhenItsWorkerFallsSilent) {
  x.values = {1};
  run();
  x.values = {1, 2};
  options.trials = 1;
  run();
  folder.write(
      "journal/000005.json",
      R"({"event":"start","run_num":2,"repeat":0,"stop_after":"inf","worker":"far","values":["2"]})");
  const fs::path presence = folder.write("workers/far", "another machine");
  options.wait_for_others = false;
  EXPECT_FALSE(run().complete);
  EXPECT_THAT(calls, IsEmpty());
  options.overwrite = true;
  EXPECT_THAT([&] { run(); }, fails_with("cannot overwrite", "far"));

  options.overwrite = false;
  fs::last_write_time(presence, fs::last_write_time(presence) - std::chrono::minutes(2));
  EXPECT_TRUE(run().complete);
  EXPECT_THAT(calls, ElementsAre("2"));
}

TEST_F(Sweep, ADamagedOrNewerJournalIsNamed) {
  run();
  folder.write("journal/000003.json", "{\"event\":");
  EXPECT_THAT([&] { run(); }, fails_with("000003.json is damaged"));
  fs::remove(folder / "journal/000003.json");
  EXPECT_THAT([&] { run(); }, fails_with("000003.json is missing"));
  folder.write("journal/000001.json", R"({"event":"define","version":3})");
  EXPECT_THAT([&] { run(); }, fails_with("version 3", "update reel"));
}

TEST_F(Sweep, OtherFilesInTheFolderAreSafe) {
  folder.write("results.csv", "mine");
  EXPECT_THAT([&] { run(); }, fails_with("results.csv exists already"));
  options.overwrite = true;
  EXPECT_THAT([&] { run(); }, fails_with("results.csv", "not as reel wrote it"));
  EXPECT_EQ(folder.read("results.csv"), "mine");

  fs::remove(folder / "results.csv");
  run([](Trial& trial) { return std::ofstream(trial.folder / "log.txt") << "a run's" ? 1 : 2; });
  run();
  EXPECT_FALSE(fs::exists(folder / "trials/1/seed-0/log.txt"));
  folder.write("trials/1/seed-0/notes.txt", "mine");
  EXPECT_THAT([&] { run(); }, fails_with("notes.txt", "not as reel wrote it"));
}

TEST_F(Sweep, ColumnsStayDistinctAndTextStaysText) {
  const Setting<std::string> text{.name = "a,b", .values = {"=1+1", "-1e-5"}};
  const auto function = [](Trial&) -> TrialMetrics {
    return {{"loss", 1}, {"status", 200}, {"a,b", 7}};
  };
  sweep({text}, function, options);
  EXPECT_THAT(
      folder.read("results.csv"),
      AllOf(StartsWith(R"(run_num,"a,b",loss,"reported_a,b",reported_status,running_time,status)"),
            HasSubstr("\n1,'=1+1,1,7,200,"), HasSubstr("\n2,-1e-5,1,")));
}

TEST_F(Sweep, MistakesAreRefusedBeforeTheFolderIsTouched) {
  const auto refused = [&](const std::vector<AnySetting>& settings, const char* reason) {
    const auto function = [](Trial&) { return TrialMetrics(); };
    EXPECT_THAT([&] { sweep(settings, function, options); }, fails_with(reason));
  };
  refused({x, x}, "declared twice");
  refused({{.name = "lr"}}, "needs a default");
  refused({{.name = "status", .value = 1}}, "cannot name");
  refused({{.name = "lr", .range = SettingRange{1, 1}}}, "must rise");
  refused({{.name = "lr", .range = SettingRange{.low = 0, .high = 1, .log = true}}}, "positive");
  refused({{.name = "loss", .values = {1, 2}}}, "both a variable and the metric");
  refused({{.name = "text", .values = {"\xFF"}}}, "UTF-8");
  options.repeats = 50'000;
  refused({x}, "the most is 100000");
  options.search = Search::grid;
  refused({{.name = "lr", .range = SettingRange{0, 1}}}, "a grid needs listed values");
  options.maximize = "accuracy";
  refused({x}, "one metric");
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

}  // namespace
}  // namespace reel
