#include <algorithm>
#include <filesystem>

#include "reel/core/interface.h"
#include "reel/io/atomic_file.h"
#include "reel/nn/description.h"
#include "reel/train/load_plugin.h"
#include "reel/train/recipe.h"

#include "apps/program.h"
#include "support/errors.h"
#include "support/mpiexec.h"

namespace reel::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;

constexpr const char* gated_file = REEL_WORK "/examples/libgated_plugin.so";

class Installed : public Program {
 protected:
  Installed() : Program("") {
    fs::copy(gated_file, folder / "gated.so");
    use("train");
  }

  void use(const std::string& name) { program = REEL_WORK "/prefix/bin/reel-" + name; }

  const std::string job =
      " --plugin gated.so --data spirals:600 --model 'gated(32) softsign gated(32) linear(classes)'"
      " --lr 0.02 --epochs 40 --device cpu --no-plots ";
};

TEST_F(Installed, APluginsLayerTrainsResumesAndPredicts) {
  EXPECT_GT(summary(job + "--out whole").at("test_accuracy"), 0.95);
  summary(job + "--out parts --stop-after 7");
  EXPECT_GT(
      summary("--config parts/config.toml --plugin gated.so --out parts --resume --stop-after 40")
          .at("resumed_steps"),
      0);
  EXPECT_EQ(folder.read("parts/model.safetensors"), folder.read("whole/model.safetensors"));
  use("predict");
  EXPECT_GT(summary("--plugin gated.so whole spirals:100").at("accuracy"), 0.95);
}

TEST_F(Installed, APluginsModelLossAndOptimizerTrain) {
  const std::string own = "--plugin gated.so --data spirals --no-plots --loss focal ";
  EXPECT_GT(summary(own + "--model gated-net --out a").at("test_accuracy"), 0.95);
  EXPECT_GT(summary(own + "--model gated-net --optimizer adagrad").at("test_accuracy"), 0.9);
  expect_failure("--loss focal", {"--loss", "--plugin"});

  // Only layers are needed again.
  write_file(folder / "t.csv", "x,y\n1,a\n2,b\n1.5,a\n2.5,b\n");
  summary("--plugin gated.so --data t.csv --loss focal --test-ratio 0 --no-plots --out b");
  use("predict");
  EXPECT_EQ(summary("b t.csv").at("rows"), 4);
}

TEST_F(Installed, APluginsLayerIsBaggedSearchedAndSwept) {
  use("bag");
  EXPECT_GT(summary(job + "-n 3 --out bag").at("test_accuracy"), 0.95);
  use("predict");
  expect_failure("bag spirals", {"--plugin gated.so"});
  EXPECT_GT(summary("bag spirals:100 --plugin gated.so").at("accuracy"), 0.95);
  use("batch");
  EXPECT_GT(summary("--plugin gated.so --data fake --input-shape 8 --model 'gated(64) linear(3)' "
                    "--memory-limit 1MiB --largest-only --device cpu")
                .at("largest"),
            100);
  use("sweep");
  const Summary sweep = summary(
      "--plugin gated.so --no-plots --json --grid width=4,16 --maximize test_accuracy -- "
      "reel-train "
      "--data spirals:200 --epochs 2 --model 'gated({width}) linear(classes)' --no-plots");
  EXPECT_EQ(sweep.at("trials"), 2);
  EXPECT_EQ(sweep.at("failed"), 0);
}

TEST_F(Installed, APluginsLayerTrainsOnTwoRanks) {
  if (std::string_view(REEL_MPIEXEC).empty()) GTEST_SKIP() << "no MPI";
  const Result result = run(job + "--json", REEL_MPIEXEC " 2");
  EXPECT_THAT(result.out, ContainsRegex(R"("test_accuracy":(1|0\.9[5-9]).*"ranks":2)"))
      << result.err;
}

TEST_F(Installed, APluginsLayerIsCheckedAndTimed) {
  use("check");
  EXPECT_GE(summary("'gated(5) softsign' --input-shape 9 --plugin gated.so").at("passed"), 7);
  if constexpr (!REEL_BENCH) return;
  use("bench");
  const std::string quick = " --plugin gated.so --min-time 1ms ";
  EXPECT_THAT(run(quick + "--filter gated --out a").out, ContainsRegex("gated/.*% +ceiling"));
  EXPECT_TRUE(is_picture("a/roofline.png"));
  EXPECT_THAT(
      run(quick + "--benchmark_filter=gated --benchmark_format=json --benchmark_out=b.json").out,
      HasSubstr(R"("FLOP":)"));
  EXPECT_THAT(run("--compare a b.json").out, ContainsRegex("gated/.*too few repetitions"));
  EXPECT_THAT(run(quick + "--layer 'gated(8)' --input-shape 8 --no-plots").out,
              HasSubstr("gated(8) on [64, 8]/forward_backward"));
  expect_failure("--filter gated", {"gated", "--plugin"});
}

TEST_F(Installed, FilesLoadNoCode) {
  summary(job + "--out run --stop-after 1");
  expect_failure("--config run/config.toml",
                 {"loads no code", "--plugin " + (folder / "gated.so").string()});
  expect_failure("--init run/model.safetensors", {"--plugin gated.so"});
  expect_failure("--data fake --input-shape 2 --model 'gated(4)'", {"'gated'", "--plugin"});
  use("predict");
  expect_failure("run spirals", {"'gated'", "--plugin gated.so"});
}

TEST_F(Installed, RefusesWhatIsNoPluginOfThisReel) {
  const std::string bytes = folder.read("gated.so");
  std::string older = bytes;
  older.replace(older.find(REEL_VERSION " (interface"), 5, "0.0.1");
  write_file(folder / "older.so", older);
  write_file(folder / "cut.so", bytes.substr(0, bytes.size() / 2));
  write_file(folder / "text.so", "hello");
  write_file(folder / "copy.so", bytes);
  expect_failure("--plugin older.so", {"another version of reel, 0.0.1", REEL_VERSION});
  expect_failure("--plugin cut.so", {"cut short"});
  expect_failure("--plugin text.so", {"not a plugin"});
  expect_failure("--plugin .", {"not a plugin"});
  expect_failure("--plugin " + program, {"not a plugin", "REEL_PLUGIN()"});
  expect_failure("--plugin missing.so", {"missing.so", "No such file"});
  expect_failure("--plugin gated.so --plugin copy.so",
                 {"copy.so: the layer type 'gated' is registered twice; gated.so has it"});
  EXPECT_EQ(summary(job + "--plugin ./gated.so --stop-after 1").at("steps"), 8);
}

TEST(LoadPlugin, KeepsNothingOfOneThatFails) {
  register_optimizer("adagrad", {});
  EXPECT_THAT([] { load_plugin(gated_file); }, fails_with("'adagrad'", "the program has it"));
  EXPECT_FALSE(nn::standard_words().contains("gated"));
  EXPECT_EQ(std::ranges::count(loss_names(), "focal"), 0);
  EXPECT_THAT([] { register_activation("relu", {}); }, fails_with("reel has it already"));
  EXPECT_THAT([] { register_activation("my-relu", {}); }, fails_with("cannot name"));
}

TEST_F(Installed, TheGuidesPluginPassesItsCheck) {
  use("check");
  EXPECT_GE(summary("myrms --input-shape 64 --plugin " REEL_WORK "/guide/libmyrms.so").at("passed"),
            7);
}

TEST_F(Installed, TheSimulatorRunsAUsersKernels) {
  if constexpr (!REEL_HAS_CUDA) GTEST_SKIP() << "no CUDA";
  const std::string guide = " --plugin " REEL_WORK "/guide_simulated/libmyrms.so ";
  expect_failure(guide, {"reel-simulate"});
  use("simulate");
  EXPECT_THAT(run("reel-check myrms --input-shape 64" + guide).out,
              HasSubstr("passed   cuda:0 (Simulated GPU)"));
  EXPECT_THAT(
      run("reel-train --device cuda --data fake --input-shape 8 --steps 6 --no-plots --json "
          "--model 'linear(8) myrms linear(3)'" +
          guide)
          .out,
      ContainsRegex(R"("replayed_steps":[1-9])"));
  EXPECT_THAT(run("reel-train --plugin gated.so").err, HasSubstr("-DREEL_SIMULATOR=ON"));

  const auto check = [&](const std::string& fault) {
    return run("reel-check 'twice(" + fault +
               ")' --input-shape 7 --plugin " REEL_WORK "/planted/libplanted.so");
  };
  EXPECT_EQ(check("none").status, 0);
  EXPECT_THAT(check("value").err, HasSubstr("cuda:0 differs from the CPU"));
  EXPECT_THAT(check("race").err, ContainsRegex("race in shared memory.*twice<.*planted.cpp:"));
  EXPECT_THAT(check("overrun").err, HasSubstr("outside a device allocation"));
}

}  // namespace
}  // namespace reel::testing
