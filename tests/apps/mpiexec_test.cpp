// reel-train as several ranks, under a real mpiexec.
#include "support/mpiexec.h"

#include <cmath>
#include <csignal>
#include <future>

#include <fmt/format.h>

#include "reel/io/safetensors.h"

#include "program.h"

namespace reel::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;

int count_of(const std::string& part, const std::string& text) {
  int count = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

class OnRanks : public Program {
 protected:
  OnRanks() : Program(REEL_TRAIN) { write_table("rows.csv", 3); }
  void SetUp() override {
    if (mpiexec(2).empty()) GTEST_SKIP() << "this build has no MPI";
  }

  void write_table(const std::string& name, int pace) const {
    std::string text = "a,b,c,kind\n";
    for (int i = 0; i < 75; ++i) {
      text += fmt::format("{},{},{},k{}\n", i % 3 + std::sin(i), std::cos(pace * i),
                          std::sin(i * i), i % 3);
    }
    folder.write(name, text);
  }

  /// Makes run() and summary() start so many ranks, each of which leaves its process id in a file.
  void use_ranks(int ranks) {
    const std::string rank = R"(echo $$ >pid.${OMPI_COMM_WORLD_RANK:-$PMI_RANK}; exec "$0" "$@")";
    program = folder.write("launch", fmt::format("#!/bin/sh\nexec {} sh -c '{}' '{}' \"$@\"\n",
                                                 mpiexec(ranks), rank, REEL_TRAIN));
    std::filesystem::permissions(program, std::filesystem::perms::owner_all);
  }

  /// Two ranks, each with flags of its own. Open MPI 5.0.7's mpiexec crashes on "a : -n 1 b".
  Result run_pair(const std::string& first, const std::string& second) const {
    folder.write(
        "by-rank",
        "[ ${OMPI_COMM_WORLD_RANK:-$PMI_RANK} = 0 ] && exec \"$@\"\nexec \"$1\" " + second);
    return run(first, mpiexec(2) + " sh by-rank");
  }

  /// Signals a rank of a long run in "run", once that has a checkpoint.
  Result signal_rank(int rank, int signal, const std::string& flags = "") {
    use_ranks(3);
    auto result = std::async(std::launch::async, [&] {
      return run(job + "--out run --steps 1000000 --checkpoint-every 2 --time-limit 60 " + flags);
    });
    while (result.wait_for(1ms) != std::future_status::ready) {
      if (!exists("run/checkpoint.safetensors")) continue;
      ::kill(std::stoi(folder.read(fmt::format("pid.{}", rank))), signal);
      break;
    }
    return result.get();
  }

  void expect_to_resume_alone() {
    program = REEL_TRAIN;
    EXPECT_GT(
        summary(job + "--out run --steps 1000000 --resume --stop-after 1e-9").at("resumed_steps"),
        0);
  }

  void expect_same_weights(const std::string& run, const std::string& other) const {
    const TensorFile expected = load_safetensors(folder / other / "model.safetensors");
    const TensorFile found = load_safetensors(folder / run / "model.safetensors");
    EXPECT_EQ(found.metadata, expected.metadata);
    for (const auto& [name, tensor] : expected.tensors) {
      EXPECT_THAT(found.tensors.at(name).to_vector<double>(),
                  ::testing::Pointwise(::testing::DoubleNear(1e-4), tensor.to_vector<double>()))
          << name;
    }
  }

  // 60 rows to train on: an epoch is four batches of 14 and one of 4.
  const std::string job =
      "--data rows.csv --test-ratio 0.2 --device cpu --threads 1 --no-plots --steps 20 "
      "--model 'linear(16) batchnorm relu dropout(0.2) linear(classes)' "
      "--optimizer sgd --momentum 0.9 --lr 0.02 --batch-size 14 ";
};

TEST_F(OnRanks, TrainsTheModelOfOneProcessAndSpeaksOnce) {
  const Summary alone = summary(job + "--out alone");
  EXPECT_TRUE(std::isnan(alone.at("communication_ms")));
  use_ranks(3);
  const Summary together = summary(job + "--out run --no-plots=false");
  EXPECT_EQ(count_of("device: cpu", folder.read("stderr")), 1);
  expect_same_weights("run", "alone");
  EXPECT_EQ(together.at("ranks"), 3);
  EXPECT_EQ(together.at("samples_seen"), alone.at("samples_seen"));
  EXPECT_NEAR(together.at("test_loss"), alone.at("test_loss"), 1e-4);
  for (const char* key : {"compute_ms", "communication_ms", "bytes_sent", "examples_per_second"}) {
    EXPECT_GT(together.at(key), 0) << key;
  }
  EXPECT_GE(together.at("waiting_ms"), 0);
  EXPECT_TRUE(is_picture("run/resources.png"));
  EXPECT_THAT(folder.read("run/ranks.csv"), ContainsRegex("^rank,seconds,.*\n0,.*\n1,.*\n2,"));
  EXPECT_THAT(folder.read("run/graph.dot"), HasSubstr("rank_2"));

  program = REEL_PREDICT;
  const double accuracy = summary("run rows.csv -o run.csv").at("accuracy");
  EXPECT_EQ(accuracy, summary("alone rows.csv -o alone.csv").at("accuracy"));
}

TEST_F(OnRanks, ResumesWithOtherRanksAndAnotherStrategy) {
  summary(job + "--out alone");
  use_ranks(2);
  EXPECT_EQ(summary(job + "--out run --stop-after 1.4").at("steps"), 7);
  use_ranks(4);
  const Summary rest = summary(job + "--out run --resume --strategy parameter-server");
  EXPECT_EQ(rest.at("resumed_steps"), 7);
  expect_same_weights("run", "alone");
  EXPECT_EQ(count_of("\n", folder.read("run/metrics.csv")),
            count_of("\n", folder.read("alone/metrics.csv")));
}

TEST_F(OnRanks, RefusesRanksWithOtherFlagsOrData) {
  Result result = run_pair(job + "--out run", job + "--lr 0.5");
  EXPECT_EQ(result.status, 1);
  EXPECT_EQ(count_of("--lr is 0.02 on rank 0 but 0.5 on rank 1", result.err), 1) << result.err;

  write_table("other.csv", 4);
  result = run_pair(job + "--out run", job + "--data other.csv");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err,
              ContainsRegex("the ranks disagree: .*training data is 60 rows .* on rank 1"));
  EXPECT_FALSE(exists("run"));

  write_table("copy.csv", 3);
  result = run_pair(job + "--out run", job + "--data copy.csv --threads 2");
  EXPECT_EQ(result.status, 0) << result.err;
}

TEST_F(OnRanks, TheLargestBatchFitsTheRankWithLeastMemory) {
  const std::string fake =
      "--data fake --model 'linear(512) relu linear(2)' --input-shape 8 --steps 2 --device cpu "
      "--no-plots --batch-size largest ";
  const double alone = summary(fake + "--memory-limit 4MiB").at("batch_size");
  const Result result = run_pair(fake + "--memory-limit 16MiB", fake + "--memory-limit 4MiB");
  ASSERT_EQ(result.status, 0) << result.err;
  const double shared = std::stod(result.err.substr(result.err.find("batch size: ") + 12));
  EXPECT_NEAR(shared / alone, 2, 0.25);
}

TEST_F(OnRanks, ARankThatFailsIsNamed) {
  const Result result = run_pair(job, job + "--data missing.csv");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, ContainsRegex("rank 1 on [^ ]+ failed: [^\n]*missing.csv"));
}

TEST_F(OnRanks, ARankThatIsKilledIsNamed) {
  const Result result = signal_rank(2, SIGKILL);
  EXPECT_NE(result.status, 0);
  EXPECT_THAT(result.err, HasSubstr("rank 2"));
  expect_to_resume_alone();
}

TEST_F(OnRanks, ARankThatStallsIsNamed) {
  const Result result = signal_rank(1, SIGSTOP, "--stall-limit 0.5s");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, ContainsRegex(": rank 1 on [^ ]+ stalled"));
  expect_to_resume_alone();
}

TEST_F(OnRanks, OneRanksSignalMakesAllSaveAndStop) {
  const Result result = signal_rank(1, SIGUSR1);
  EXPECT_EQ(result.status, 1);
  EXPECT_EQ(count_of("--resume --out run", result.err), 1) << result.err;
  EXPECT_TRUE(exists("run/model.safetensors"));
  expect_to_resume_alone();
}

TEST_F(OnRanks, WhatCannotWorkIsRefused) {
  expect_failure(job + "--strategy parameter-server", {"two ranks or more"});
  const Result bad_flag = run("--lr fast", mpiexec(3));
  EXPECT_EQ(bad_flag.status, 2);
  EXPECT_EQ(count_of("--lr: expected", bad_flag.err), 1) << bad_flag.err;

  program = REEL_PREDICT;
  const Result result = run("run rows.csv", mpiexec(2));
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("cannot use 2 ranks"));
}

}  // namespace
}  // namespace reel::testing
