#include <cmath>
#include <sstream>

#include <fmt/format.h>

#include "reel/io/safetensors.h"

#include "program.h"
#include "support/mpiexec.h"

namespace reel::testing {
namespace {

using ::testing::HasSubstr;

class ReelBag : public Program {
 protected:
  ReelBag() : Program(REEL_BAG) {
    // Like MNIST_mini.dat: image n shows class n % 10, here as a bright stripe in noise.
    std::string images;
    for (unsigned i = 0, noise = 1; i < 400 * 72; ++i, noise = noise * 1'103'515'245 + 12'345) {
      images += static_cast<char>(i % 72 / 7 == i / 72 % 10 ? 0xff : (noise >> 16) & 0x77);
    }
    folder.write("mnist.dat", images);
  }

  std::string ensemble(const std::string& run) const {
    std::string bytes = folder.read(run + "/ensemble.safetensors");
    EXPECT_FALSE(bytes.empty()) << run;
    return bytes;
  }
  Summary predict(const std::string& arguments) {
    program = REEL_PREDICT;
    Summary result = summary(arguments + " --no-plots");
    program = REEL_BAG;
    return result;
  }

  const std::string tiny = "-f mnist.dat -e 4 --batch-size 16 --device cpu --no-plots ";
};

TEST_F(ReelBag, TakesTheScriptsFlagsAndReportsAndDraws) {
  const Summary result = summary(
      "--file mnist.dat --network_count 3 --data_size 300 -b 500 -c 2 --training_ratio 0.9 -e 40 "
      "-o matrix.png --out run");
  EXPECT_THAT(folder.read("stderr"), HasSubstr("270 rows to train on, 30 to test on"));
  EXPECT_GT(result.at("test_accuracy"), 0.9);
  EXPECT_GT(result.at("oob_accuracy"), 0.9);
  EXPECT_GT(result.at("member_accuracies.2"), 0.8);
  EXPECT_EQ(result.at("parameters"), 13'924);
  EXPECT_GT(result.at("seconds"), 0);
  for (const char* png : {"matrix.png", "run/validation.png", "run/ensemble_size.png"}) {
    EXPECT_TRUE(is_picture(png)) << png;
  }
  EXPECT_THAT(folder.read("run/metrics.csv"), HasSubstr("\n2,40,"));
  EXPECT_GT(predict("run mnist.dat").at("accuracy"), 0.9);

  summary("--config run/config.toml --cores 3 --backend openmp --no-plots --out again");
  EXPECT_EQ(ensemble("again"), ensemble("run"));
}

TEST_F(ReelBag, ALargerCountAddsMembersAndNothingIsOverwrittenUnasked) {
  summary(tiny + "-n 2 --out run");
  EXPECT_THAT(folder.read("stderr"), HasSubstr("a bag of 400 rows"));
  expect_failure(tiny + "-n 3 --out run", {"run/members", "--resume", "--overwrite"});
  expect_failure(tiny + "-n 3 --out run --resume --lr 0.01", {"lr was", "is now 0.01"});
  EXPECT_EQ(summary(tiny + "-n 3 --out run --resume").at("resumed_members"), 2);
  summary(tiny + "-n 3 --out fresh");
  EXPECT_EQ(ensemble("run"), ensemble("fresh"));

  summary(tiny + "-n 1 --out run --overwrite --no-checkpoint --seed 1");
  EXPECT_FALSE(exists("run/members/000.safetensors"));
  expect_failure(tiny + "-t 0", {"--training-ratio", "above 0"});
  expect_failure(tiny + "-t 0.5 --test-ratio 0.5", {"exclude each other"});
}

TEST_F(ReelBag, EveryMemberHasAnOutputForAClassThatItsBagLacks) {
  std::string table = "x,label\n9,-1\n";
  for (int row = 0; row < 60; ++row) table += fmt::format("{}.{},{}\n", row % 2, row, row % 2);
  folder.write("table.csv", table);
  // A bag of two rows cannot hold three classes.
  summary("-f table.csv -n 3 -b 2 -e 2 -t 1 --voting hard --no-plots --out run");
  const TensorFile file = load_safetensors(folder / "run/ensemble.safetensors");
  for (int member = 0; member < 3; ++member) {
    EXPECT_EQ(file.tensors.at(fmt::format("members.{}.head.bias", member)).numel(), 3);
  }
  predict("run table.csv -o answers.csv");
  EXPECT_THAT(folder.read("answers.csv"), ::testing::ContainsRegex("^prediction,'?-1,0,1\n"));
}

TEST_F(ReelBag, AveragesQuantitiesInTheirOwnUnits) {
  std::string table = "x,y\n";
  for (int row = 0; row < 200; ++row) table += fmt::format("{},{}.5\n", row, 1000 + 3 * row);
  folder.write("table.csv", table);
  const Summary result = summary("-f table.csv -n 2 --no-plots --out run");
  EXPECT_TRUE(std::isnan(result.at("test_accuracy")));
  EXPECT_GT(result.at("test_r2"), 0.99);
  EXPECT_LT(result.at("oob_rmse"), 20);
  EXPECT_GT(predict("run table.csv").at("r2"), 0.99);
}

TEST_F(ReelBag, TimesItselfAgainstCoresAndRanks) {
  const std::string launch = mpiexec(1);
  const std::string launcher = launch.empty() ? "none" : launch.substr(0, launch.rfind(" -"));
  const Summary result = summary(
      "-f mnist.dat -e 2 -n 3 --scaling --core-counts 1,2,3 --rank-counts 1 2 4 --out run "
      "--launcher '" +
      launcher + "'");
  EXPECT_EQ(result.at("different_ensembles"), 1);
  EXPECT_THAT(folder.read("run/cores.csv"),
              ::testing::MatchesRegex("Cores,Time\n1,[0-9.]+\n2,[0-9.]+\n3,[0-9.]+\n"));
  EXPECT_TRUE(is_picture("run/speedup.png"));
  if (launch.empty()) return;
  // The last has more ranks than members.
  EXPECT_THAT(folder.read("run/ranks.csv"),
              ::testing::MatchesRegex("Ranks,Time\n1,[0-9.]+\n2,[0-9.]+\n4,[0-9.]+\n"));
}

TEST_F(ReelBag, ARankThatDiesEndsTheJobAndLosesNoFinishedMember) {
  if (mpiexec(2).empty()) GTEST_SKIP() << "this build has no MPI";
  folder.write("doomed", R"(
    if [ "${OMPI_COMM_WORLD_RANK:-$PMI_RANK}" = 1 ]; then
      (while kill -0 $$ && [ ! -e run/members/005.safetensors ]; do sleep 0.01; done; kill -9 $$) &
    fi
    exec "$@")");
  const Result killed = run(tiny + "-n 10000 --out run", mpiexec(2) + " sh doomed");
  EXPECT_NE(killed.status, 0);
  EXPECT_THAT(killed.err + killed.out,
              ::testing::ContainsRegex("(rank|RANK) 1 [^,]*(signal|kill)"));
  std::istringstream lines(killed.err);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("member ")) continue;
    EXPECT_TRUE(exists(fmt::format("run/members/{:03}.safetensors", std::stoi(line.substr(7)))));
  }

  const Result resumed = run(tiny + "-n 8 --out run --resume --json", mpiexec(2));
  EXPECT_THAT(resumed.err, HasSubstr("member 5: resumed"));
  EXPECT_THAT(resumed.out, ::testing::MatchesRegex("\\{[^\n]*\"ranks\":2[^\n]*\n"));
  summary(tiny + "-n 8 --out unbroken");
  EXPECT_EQ(ensemble("run"), ensemble("unbroken"));
}

}  // namespace
}  // namespace reel::testing
