#include <csignal>
#include <cstdio>
#include <thread>

#include <gmock/gmock.h>

#include "reel/reel.h"

#include "support/errors.h"
#include "support/file_size_limit.h"
#include "support/temp_folder.h"

namespace reel {
namespace {

namespace fs = std::filesystem;
using Kind = ScheduleOptions::Kind;
using testing::fails_with;
using testing::TempFolder;
using ::testing::UnorderedElementsAre;

TensorDataset noise(std::int64_t rows, std::uint64_t seed) {
  const RandomStream stream(seed);
  return {normal({rows, 5}, 0, 1, stream / "x"), normal({rows, 2}, 0, 1, stream / "y")};
}

/// A run as a new process would set it up: Adam, dropout, batch norm and shuffling, with seven
/// steps an epoch. Its targets are noise, so the test loss soon rises.
struct Job {
  explicit Job(const TempFolder& folder) : folder(folder) {
    options.checkpoint = {.file = folder / "checkpoint", .resume = true};
    options.evaluate = [this](const nn::Model& trained) {
      return evaluate(trained, make_loss("mse"), test, {.classification = false});
    };
  }

  FitResult run() {
    nn::Model model = nn::build_model({"linear(16) batchnorm relu dropout(0.2) linear(2)", {5}});
    nn::Adam optimizer(model.parameters(), {.lr = lr});
    Observer observer(folder / "metrics.csv");
    options.observer = &observer;
    FitResult result = fit(model, optimizer, loss, data, options);
    save_safetensors(folder / "model", {model.state_dict()});
    return result;
  }

  FitResult run_until(std::int64_t step) {
    Job part = *this;
    part.options.stop_after_epochs = double(step) / 7;
    return part.run();
  }

  std::int64_t saved_steps() const {
    return std::stoll(load_safetensors(options.checkpoint.file).metadata.at("steps"));
  }

  const TempFolder& folder;
  TensorDataset data = noise(27, 1);
  TensorDataset test = noise(9, 2);
  Loss loss = make_loss("mse");
  double lr = 0.05;
  FitOptions options{.batch_size = 4, .steps = 30};
};

std::vector<std::string> files_in(const TempFolder& folder) {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder.path())) {
    names.push_back(entry.path().filename().string());
  }
  return names;
}

class Checkpoints : public ::testing::Test {
 protected:
  /// Runs the job to its end, and holds it against one that is left alone.
  FitResult expect_the_unbroken_result() {
    const TempFolder elsewhere;
    Job unbroken(elsewhere);
    unbroken.options = job.options;
    unbroken.options.checkpoint = {};
    const FitResult expected = unbroken.run();
    FitResult result = job.run();
    EXPECT_TRUE(folder.read("model") == elsewhere.read("model"));
    EXPECT_EQ(folder.read("metrics.csv"), elsewhere.read("metrics.csv"));
    EXPECT_EQ(result.train_loss, expected.train_loss);
    EXPECT_EQ(result.scores, expected.scores);
    EXPECT_EQ(result.samples_seen, expected.samples_seen);
    EXPECT_EQ(result.stop_reason, expected.stop_reason);
    EXPECT_EQ(result.best_step, expected.best_step);
    return result;
  }

  /// Has `action` called in the middle of that step of the next run.
  void during_step(int step, const std::function<void()>& action) {
    job.loss = [=, calls = 0](const Var& logits, const Var& target) mutable {
      if (logits.requires_grad() && ++calls == step) action();
      return mse_loss(logits, target);
    };
  }

  TempFolder folder;
  Job job{folder};
};

TEST_F(Checkpoints, ThreeStepsAndThenSevenAreTen) {
  job.options.steps = 3;
  job.run();
  job.options.steps = 10;
  EXPECT_EQ(expect_the_unbroken_result().resumed_steps, 3);
}

TEST_F(Checkpoints, AStopAtEveryStepChangesNothing) {
  for (const Kind kind : {Kind::one_cycle, Kind::plateau}) {
    fs::remove(folder / "checkpoint");
    job.options.schedule = {.kind = kind, .factor = 0.5, .patience = 0};
    job.options.evaluate_every = 4;
    job.options.patience = 20;
    for (int step = 1; step < 30; ++step) {
      const Context context({.threads = 1 + step % 2});
      job.options.checkpoint.every = step % 3;
      EXPECT_EQ(job.run_until(step).stop_reason, StopReason::stop_after);
    }
    EXPECT_EQ(expect_the_unbroken_result().resumed_steps, 29);
  }
  EXPECT_THAT(folder.read("metrics.csv"), ::testing::HasSubstr(",0.025,"));  // the plateau acted
}

TEST_F(Checkpoints, ResumingAFinishedRunIsHarmless) {
  job.options.steps = 23;
  job.run();
  const FitResult again = expect_the_unbroken_result();
  EXPECT_EQ(again.resumed_steps, 23);
  EXPECT_EQ(again.checkpoints.count, 0);
  EXPECT_EQ(job.run_until(2).steps, 23);
}

TEST_F(Checkpoints, EarlyStoppingKeepsTheBestModelAcrossResumes) {
  job.options.steps = 700;
  job.options.patience = 3;
  const FitResult first = job.run();
  ASSERT_EQ(first.stop_reason, StopReason::early_stopping);
  EXPECT_EQ(first.steps, first.best_step + 21);
  EXPECT_EQ(expect_the_unbroken_result().steps, first.steps);

  fs::remove(folder / "checkpoint");
  job.run_until(first.best_step + 10);
  expect_the_unbroken_result();

  const TempFolder elsewhere;
  EXPECT_EQ(Job(elsewhere).run_until(1).best_step, 0);
  Job to_the_best(elsewhere);
  to_the_best.options.steps = first.best_step;
  EXPECT_EQ(to_the_best.run().scores, first.scores);
  EXPECT_TRUE(folder.read("model") == elsewhere.read("model"));
}

TEST_F(Checkpoints, OtherSettingsAreRefusedWithTheDifference) {
  job.options.schedule.kind = Kind::cosine;
  job.options.checkpoint.settings["loss"] = "mse";
  job.run_until(9);
  const std::string metrics = folder.read("metrics.csv");
  const auto expect_refusal = [&](const std::function<void(Job&)>& change, const char* part) {
    Job other = job;
    change(other);
    EXPECT_THAT([&] { other.run(); }, fails_with("cannot resume", folder.path().string(), part));
    EXPECT_EQ(folder.read("metrics.csv"), metrics);
  };
  expect_refusal([](Job& j) { j.lr = 0.5; }, "lr was 0.05, and is now 0.5");
  expect_refusal([](Job& j) { j.options.steps = 40; }, "total_steps was 30, and is now 40");
  expect_refusal([](Job& j) { j.options.batch_size = 5; }, "batch_size was 4, and is now 5");
  expect_refusal([](Job& j) { j.options.seed = 1; }, "seed was 0");
  expect_refusal([](Job& j) { j.options.schedule = {}; }, "schedule was cosine");
  expect_refusal([](Job& j) { j.data = noise(27, 3); }, "training data was 27 rows");
  expect_refusal([](Job& j) { j.options.checkpoint.settings["loss"] = "bce"; }, "loss was mse");
  expect_refusal([](Job& j) { j.options.checkpoint.settings = {}; }, "is now not set");
  expect_the_unbroken_result();
}

TEST_F(Checkpoints, AFileIsNeitherOverwrittenUnaskedNorTrusted) {
  job.run_until(9);
  const fs::path file = job.options.checkpoint.file;
  const TensorFile good = load_safetensors(file);
  const auto run = [&] { job.run(); };
  const auto expect_refusal = [&](const std::function<void(TensorFile&)>& damage,
                                  const char* part) {
    TensorFile bad = good;
    damage(bad);
    save_safetensors(file, bad);
    EXPECT_THAT(run, fails_with(file.string(), part));
  };
  expect_refusal([](TensorFile& f) { f.metadata["reel_checkpoint_version"] = "2"; }, "newer");
  expect_refusal([](TensorFile& f) { f.metadata = {}; }, "not a checkpoint");
  expect_refusal([](TensorFile& f) { f.metadata["steps"] = "-9"; }, "'steps' = '-9'");
  expect_refusal([](TensorFile& f) { f.metadata["steps"] = "31"; }, "only 30");
  expect_refusal([](TensorFile& f) { f.metadata.erase("last_lr"); }, "last_lr");
  expect_refusal([](TensorFile& f) { f.tensors.erase("optimizer.0.exp_avg"); }, "0.exp_avg");
  expect_refusal([](TensorFile& f) { f.tensors["loss.totals"] = ones({1}); }, "totals");
  fs::resize_file(file, fs::file_size(file) - 1);
  EXPECT_THAT(run, fails_with(file.string()));
  job.options.checkpoint.resume = false;
  EXPECT_THAT(run, fails_with(file.string(), "exists already"));
}

TEST_F(Checkpoints, AFullDiskIsReportedAndTheEarlierOneLoads) {
  job.run_until(5);
  for (const std::int64_t every : {0, 2}) {
    const testing::FileSizeLimit limit(2000);
    job.options.checkpoint.every = every;
    EXPECT_THAT([&] { job.run(); }, fails_with("cannot write", "checkpoint", "too large"));
  }
  EXPECT_EQ(expect_the_unbroken_result().resumed_steps, 5);
  EXPECT_THAT(files_in(folder), UnorderedElementsAre("checkpoint", "metrics.csv", "model"));
}

TEST_F(Checkpoints, TheResultSaysWhatTheyCost) {
  job.options.checkpoint.every = 10;
  const CheckpointCost cost = job.run().checkpoints;
  EXPECT_EQ(cost.count, 3);
  EXPECT_THAT(double(cost.bytes) / double(fs::file_size(folder / "checkpoint")),
              ::testing::DoubleNear(2.8, 0.2));  // the history grows
}

TEST_F(Checkpoints, ALossThatIsNotFiniteKeepsTheLastGoodOne) {
  job.options.checkpoint.every = 2;
  job.loss = [calls = 0](const Var& logits, const Var& target) mutable {
    return mse_loss(logits, target) * (++calls == 4 ? NAN : 1);
  };
  job.run_until(2);
  EXPECT_THAT([&] { job.run(); }, fails_with("loss is nan", "step 6"));
  EXPECT_EQ(job.saved_steps(), 4);
}

TEST_F(Checkpoints, WeightsThatAreNotFiniteAreNeverSaved) {
  job.options.checkpoint.every = 1;
  job.loss = [calls = 0](const Var& logits, const Var& target) mutable {
    const Var loss = mse_loss(logits, target);
    return ++calls == 4 ? sqrt(0 * loss) : loss;  // zero, with a gradient of NaN
  };
  EXPECT_THAT([&] { job.run(); }, fails_with("weights are not finite", "step 4"));
  EXPECT_EQ(job.saved_steps(), 3);
}

TEST_F(Checkpoints, ASecondRunOnTheSameFileIsRefused) {
  bool tried = false;
  during_step(2, [&] {
    EXPECT_THAT([&] { Job(folder).run(); }, fails_with("checkpoint", "in use by another run"));
    tried = true;
  });
  expect_the_unbroken_result();
  EXPECT_TRUE(tried);
}

TEST_F(Checkpoints, SignalsSaveAndStop) {
  for (const int signal : {SIGINT, SIGTERM}) {
    const StopOnSignal signals;
    Job stopped = job;
    during_step(6, [=] { std::raise(signal); });
    std::swap(stopped.loss, job.loss);
    stopped.options.interrupted = StopOnSignal::requested;
    EXPECT_EQ(stopped.run().stop_reason, StopReason::interrupted);
  }
  EXPECT_EQ(expect_the_unbroken_result().resumed_steps, 12);
}

TEST_F(Checkpoints, TheDryRunCountsTheirMemory) {
  const nn::Description description{"linear(300) relu linear(2)", {5}};
  std::vector<std::int64_t> peaks;
  for (const std::int64_t every : {0, 3}) {
    fs::remove(folder / "checkpoint");
    job.options.checkpoint.every = every;
    job.options.patience = every * 10;
    job.options.micro_batch_size = 3;
    job.options.clip_norm = 1;
    peaks.push_back(peak_bytes({}, [&](Device twin) {
      nn::Model model = nn::build_model(description, {.device = twin});
      nn::Adam optimizer(model.parameters());
      rehearse_fit(model, optimizer, job.loss, job.data, job.data.size(), job.options);
    }));
    for (const double epochs : {1, 0}) {  // the second resumes
      Context context({.memory_limit = peaks.back()});
      nn::Model model = nn::build_model(description);
      nn::Adam optimizer(model.parameters());
      job.options.stop_after_epochs = epochs;
      fit(model, optimizer, job.loss, job.data, job.options);
      EXPECT_EQ(context.memory().peak, peaks.back());
    }
  }
  // The best weights, and a snapshot of those, the weights and two moments.
  EXPECT_GE(peaks[1] - peaks[0], 5 * 4 * 2402);
}

TEST(StopOnSignalDeathTest, ASecondCtrlCKillsAndSoDoesOneAfterwards) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto press_twice = [] {
    const StopOnSignal signals;
    std::raise(SIGINT);
    std::this_thread::sleep_for(std::chrono::milliseconds(120));
    std::raise(SIGTERM);
    std::fputs("still here", stderr);
    std::raise(SIGINT);
  };
  EXPECT_EXIT(press_twice(), ::testing::KilledBySignal(SIGINT), "still here");
  const auto signal_too_late = [] {
    {
      const StopOnSignal signals;
    }
    std::raise(SIGTERM);
  };
  EXPECT_EXIT(signal_too_late(), ::testing::KilledBySignal(SIGTERM), "");
}

}  // namespace
}  // namespace reel
