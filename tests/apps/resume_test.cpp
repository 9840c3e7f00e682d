// Stopping a real process, and going on.
#include <csignal>
#include <thread>

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "program.h"

namespace reel::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using ::testing::HasSubstr;

class Resuming : public ReelChess {
 protected:
  /// Starts a run in "run", and returns once it has written a checkpoint of its own.
  pid_t start(const std::string& arguments) const {
    const std::string before = folder.read("run/checkpoint.safetensors");
    std::string command = "cd '" + folder.path().string() + "' && exec '" REEL_CHESS "' " +
                          arguments + " --out run --resume --checkpoint-every 1 >/dev/null 2>log";
    std::string shell = "/bin/sh";
    std::string flag = "-c";
    char* const words[] = {shell.data(), flag.data(), command.data(), nullptr};
    pid_t child = 0;
    if (::posix_spawn(&child, words[0], nullptr, nullptr, words, environ) != 0) std::abort();
    while (folder.read("run/checkpoint.safetensors") == before && !has_ended(child)) {
      std::this_thread::sleep_for(1ms);
    }
    return child;
  }

  static bool has_ended(pid_t child) {
    siginfo_t info{};
    return ::waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
  }

  /// Returns the status, as waitpid gives it.
  static int stop(pid_t child, int signal) {
    ::kill(child, signal);
    int status = 0;
    ::waitpid(child, &status, 0);
    return status;
  }

  /// Finishes the run, some way after its checkpoint, and holds it against one left alone.
  void expect_the_unbroken_result() const {
    const std::string rest = job + "--out run --resume ";
    const auto done = static_cast<long>(summary(rest + "--stop-after 1e-9").at("resumed_steps"));
    const std::string length = "--steps " + std::to_string(done + 7);
    EXPECT_EQ(summary(rest + length).at("train_loss"),
              summary(job + "--out unbroken " + length).at("train_loss"));
    for (const std::string name : {"/model.safetensors", "/metrics.csv", "/config.toml"}) {
      EXPECT_TRUE(folder.read("run" + name) == folder.read("unbroken" + name)) << name;
    }
    for (const auto& entry : fs::directory_iterator(folder / "run")) {
      EXPECT_FALSE(entry.path().filename().string().starts_with('.')) << entry.path();
    }
  }

  const std::string job =
      "train --model 'conv(4, padding=1) batchnorm relu dropout(0.1) movehead' --positions 60 "
      "--test-ratio 0 --batch-size 8 --steps 1000000 --games 0 --device cpu --threads 1 "
      "--no-plots ";
};

TEST_F(Resuming, KillsChangeNoBit) {
  for (int kill = 0; kill < 8; ++kill) {
    const pid_t child = start(job);
    std::this_thread::sleep_for(kill * 1700us);
    ASSERT_TRUE(WIFSIGNALED(stop(child, SIGKILL))) << folder.read("log");
  }
  expect_the_unbroken_result();
}

TEST_F(Resuming, SigtermSavesAndSaysHowToGoOn) {
  const pid_t child = start(job);
  expect_failure(job + "--out run --overwrite", {"run/", "in use by another run"});
  const int status = stop(child, SIGTERM);
  EXPECT_TRUE(WIFEXITED(status) && WEXITSTATUS(status) == 1);
  EXPECT_THAT(folder.read("log"), HasSubstr("--resume --out run"));
  EXPECT_TRUE(exists("run/model.safetensors"));
  expect_the_unbroken_result();
}

TEST_F(Resuming, ARefusalLeavesTheFolderAsItIs) {
  EXPECT_EQ(summary(job + "--out run --stop-after 1").at("checkpoints"), 1);
  const auto files = [&] {
    return folder.read("run/config.toml") + folder.read("run/metrics.csv") +
           folder.read("run/model.safetensors");
  };
  const std::string before = files();
  expect_failure(job + "--out run", {"--resume", "--overwrite"});
  expect_failure(job + "--out run --resume --lr 0.5", {"lr was 0.001, and is now 0.5"});
  expect_failure(job + "--out run --resume --loss mse", {"loss was bce"});
  expect_failure(job + "--out run --resume --positions 61", {"training data was 60 rows"});
  expect_failure(job + "--resume", {"--resume needs --out"});
  fs::remove(folder / "run/checkpoint.safetensors");
  expect_failure(job + "--out run --resume", {"model.safetensors", "--overwrite"});
  EXPECT_TRUE(files() == before);
}

TEST_F(Resuming, FlagsReachTheScheduleAndEarlyStopping) {
  summary(job + "--out step --steps 9 --schedule step --lr-step-epochs 1 --lr-factor 0.5");
  EXPECT_THAT(folder.read("step/metrics.csv"), HasSubstr("\n8,1,0.001,"));
  EXPECT_THAT(folder.read("step/metrics.csv"), HasSubstr("\n9,1.125,0.0005,"));

  const Summary stuck = summary(job + "--model movehead --no-shuffle --lr 0 --patience 2");
  EXPECT_EQ(stuck.at("best_step"), 8);
  EXPECT_EQ(stuck.at("steps"), 24);
  expect_failure(job + "--patience 2 --monitor recall", {"recall needs validation rows"});
}

}  // namespace
}  // namespace reel::testing
