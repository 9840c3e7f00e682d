// What all apps share: flags, configuration files and the folder of results.
#include "program.h"

namespace reel::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

TEST_F(ReelChess, HelpShowsDefaultsAndAnExample) {
  for (const std::string command : {"", "generate", "train", "play", "show", "perft"}) {
    const Result help = run(command + " --help");
    EXPECT_EQ(help.status, 0);
    EXPECT_THAT(help.out, AllOf(HasSubstr("--threads"), HasSubstr("[default: auto]"),
                                HasSubstr("Examples:\n  reel-chess " + command)));
    EXPECT_THAT(run(command + " --version").out, ::testing::StartsWith("reel "));
  }
}

TEST_F(ReelChess, CommonFlagsGoAnywhereAndTheLastWins) {
  summary("--seed 1 --threads 1 --out run " + tiny + "--seed 2 --no-plots --steps 9 --steps 3");
  EXPECT_THAT(folder.read("run/config.toml"),
              AllOf(HasSubstr("seed = 2\n"), HasSubstr("threads = 1\n"), HasSubstr("steps = 3\n")));
}

TEST_F(ReelChess, BadValuesAreNamed) {
  for (const std::string flag :
       {"--lr", "--steps", "--batch-size", "--threads", "--seed", "--test-ratio", "--memory-limit",
        "--time-limit", "--device", "--optimizer", "--planes", "--positions", "--stop-after"}) {
    for (const char* value : {"-1", "nan", "inf", "3x", "1,5"}) {
      expect_failure("train " + flag + ' ' + value, {flag, value});
    }
  }
  expect_failure("train --precision half", {"--precision", "half", "bf16"});
  expect_failure("train --precision tf32 --device cpu", {"tf32", "needs a GPU", "cpu"});
  expect_failure("train --batch-size 0", {"--batch-size", "'0'"});
  expect_failure("train --test-ratio 1", {"--test-ratio", "'1'"});
  expect_failure("train --epochs 1 --steps 2", {"--epochs", "--steps"});
  expect_failure("train --learning-rate 1", {"--learning-rate"});
  expect_failure("train --lr", {"--lr"});
  expect_failure("train --data fake --model 'conv(8) rellu movehead'", {"rellu"});
  expect_failure("", {"generate", "perft"});
  expect_failure("learn", {"learn"});
  EXPECT_FALSE(exists("runs"));
}

TEST_F(ReelChess, ANamedModelYieldsToFlags) {
  const std::string train = "train --model chess-net --data fake --steps 1 --no-plots ";
  summary(train + "--batch-size 2 --planes 7 --lr 0.25 --out rate");
  EXPECT_THAT(folder.read("rate/config.toml"),
              AllOf(HasSubstr("batch-size = 2\n"), HasSubstr("planes = \"7\""),
                    HasSubstr("lr = 0.25\n"), HasSubstr("beta2 =")));
  summary(train + "--batch-size 2 --optimizer sgd --schedule constant --out sgd");
  EXPECT_THAT(folder.read("sgd/config.toml"),
              AllOf(Not(HasSubstr("beta2")), HasSubstr("warmup = 0\n")));
  EXPECT_THAT(folder.read("sgd/metrics.csv"), HasSubstr("\n1,0.01,0.001,"));
}

TEST_F(ReelChess, ASavedConfigurationRepeatsTheRun) {
  const std::string data = R"('it'\''s "#1", a\b.games')";
  summary("generate --games 6 -o " + data);
  summary(tiny + "--data " + data + " --seed 18446744073709551615 --lr 0.0123456789012 " +
          "--schedule cosine --no-shuffle --no-plots --out first");
  summary("train --config first/config.toml --out second");
  for (const std::string name : {"/model.safetensors", "/config.toml", "/games.pgn"}) {
    EXPECT_TRUE(folder.read("first" + name) == folder.read("second" + name)) << name;
  }
  // A flag wins over the file, even over a key of another name that sets the same thing.
  EXPECT_GT(summary("train --config first/config.toml --epochs 1").at("steps"), 4);
}

TEST_F(ReelChess, TheSampleConfigurationStillRuns) {
  const Summary result = summary("train --config '" REEL_SAMPLES "/config-v1.toml'");
  EXPECT_EQ(result.at("steps"), 3);
  EXPECT_EQ(result.at("samples_seen"), 12);
}

TEST_F(ReelChess, ConfigurationFilesAreReadAsPeopleSaveThem) {
  folder.write("a.toml",
               "\xEF\xBB\xBF# timing\r\n\r\n[train]\r\nmodel = 'conv(2, padding=1) movehead' # mine"
               "\r\n\tdata=\"fake\"\r\nbatch_size = 1_0 # ten\r\nsteps = 3\r\nno-plots = true");
  EXPECT_EQ(summary("train --config a.toml").at("samples_seen"), 30);

  const auto expect_refusal = [&](const std::string& line, const std::string& reason) {
    folder.write("bad.toml", "seed = 1\n" + line + '\n');
    expect_failure("train --config bad.toml", {"bad.toml:2", reason});
  };
  expect_refusal("learning-rate = 1", "learning-rate: unknown key");
  expect_refusal("lr = -1", "'-1'");
  expect_refusal("lr = 0,5", "saw ','");
  expect_refusal("lr = [1, 2]", "one value");
  expect_refusal("lr = [[1]]", "an array of those");
  expect_refusal("lr", "expected '='");
  expect_refusal("# old Mac\rlr = 1", R"(expected '\n' after '\r')");
  expect_refusal("seed = 2", "redefine");
  expect_refusal("train.seed = 2", "seed is set twice");
  expect_refusal("[trian]", "unknown table [trian]");
  expect_refusal("'' = 1", "a name is empty");
  expect_refusal("model = movehead", "straight quotes");
  expect_refusal("model = “movehead”", "straight quotes");
  expect_refusal("model =\u00a0'movehead'", "u00A0");
  expect_refusal(R"(data = "C:\Users\games")", "backslashes");
  expect_refusal("no-plots = 'maybe'", "true or false");
  expect_refusal("lr = " + std::string(300, '['), "depth");
  expect_refusal("config-version = 2", "newer");
  expect_failure("train --config absent.toml", {"absent.toml"});
}

TEST_F(ReelChess, ADeeplyDottedKeyIsRefused) {
  std::string key = "a";
  for (int dot = 0; dot < 16'000; ++dot) key += ".a";
  folder.write("deep.toml", key + " = 1");
  expect_failure("train --config deep.toml", {"deep.toml:1", "unknown table [a]"});
  folder.write("deep.toml", key + ".a = 1");
  expect_failure("train --config deep.toml", {"deep.toml", "16000 dots"});
}

TEST_F(ReelChess, EarlierResultsAreNotOverwrittenUnasked) {
  std::filesystem::create_directory(folder / "run");
  summary(tiny + "--out run");
  const std::string model = folder.read("run/model.safetensors");
  expect_failure(tiny + "--out run --seed 1", {"run/", "--overwrite"});
  expect_failure("play run --out run", {"run/", "--overwrite"});
  EXPECT_TRUE(folder.read("run/model.safetensors") == model);

  summary(tiny + "--out run --seed 1 --overwrite --no-plots");
  EXPECT_FALSE(folder.read("run/model.safetensors") == model);
  EXPECT_FALSE(exists("run/loss.png"));
  EXPECT_FALSE(exists("run/reel-pending"));

  expect_failure(tiny + "--out run/metrics.csv/inside", {"run/metrics.csv/inside"});
}

TEST_F(ReelChess, AModelKeepsItsSettingsAndOutlivesAFailedRun) {
  summary(tiny + "--out run --no-plots");
  const std::string model = folder.read("run/model.safetensors");
  const std::string config = folder.read("run/config.toml");
  summary("play run --out run --games 2 --overwrite --no-plots");
  EXPECT_EQ(folder.read("run/config.toml"), config);
  EXPECT_TRUE(exists("run/play.toml"));

  expect_failure(tiny + "--out run --overwrite --lr 1e38 --quiet", {"diverged"});
  EXPECT_TRUE(folder.read("run/model.safetensors") == model);
  EXPECT_EQ(folder.read("run/config.toml"), config);
}

TEST_F(ReelChess, EachRunGetsANewFolder) {
  for (int i = 0; i < 3; ++i) summary("train --model movehead --data fake --steps 1 --no-plots");
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(folder / "runs")), 3);
}

}  // namespace
}  // namespace reel::testing
