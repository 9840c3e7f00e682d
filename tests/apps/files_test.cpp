// What the programs may replace.
#include <fmt/format.h>

#include "reel/io/safetensors.h"

#include "program.h"

namespace reel::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

class Files : public ReelChess {
 protected:
  Files() {
    std::string table = "x,y,kind\n";
    for (int i = 0; i < 60; ++i) table += fmt::format("{},{},{}\n", i % 7, i % 11, "ab"[i % 2]);
    folder.write("table.csv", table);
    program = "env";  // so the arguments are a whole command
  }

  /// The contents of all files below a folder, but for locks and a pending run's.
  std::map<std::string, std::string> files(const std::string& inner) const {
    std::map<std::string, std::string> found;
    for (const fs::path& path : fs::recursive_directory_iterator(folder / inner)) {
      const std::string name = path.lexically_relative(folder.path());
      if (is_regular_file(path) && path.extension() != ".lock" &&
          name.find("reel-pending") == std::string::npos) {
        found[name] = folder.read(name);
      }
    }
    return found;
  }

  void put(const std::string& name, const std::string& text) const {
    fs::create_directories((folder / name).parent_path());
    folder.write(name, text);
  }

  /// Expects a refusal that says all of `parts`, and changes nothing in "run".
  void expect_refusal(const std::string& command, const std::vector<std::string>& parts) const {
    SCOPED_TRACE(command);
    const auto before = files("run");
    const Result result = run(command);
    EXPECT_EQ(result.status, 1);
    for (const std::string& part : parts) EXPECT_THAT(result.err, HasSubstr(part));
    EXPECT_TRUE(files("run") == before);
  }

  /// Signals the command once it has written a file.
  void signal_at(const std::string& file, const char* signal, const std::string& command) const {
    folder.write("signal.sh", fmt::format(R"sh(touch started; {2} &
      while kill -0 $! && [ -z "$(find {0} -newer started)" ]; do sleep 0.01; done 2>/dev/null
      kill -{1} $!; wait $!)sh",
                                          file, signal, command));
    EXPECT_NE(run("sh signal.sh").status, 0);
  }

  void set_metadata(const std::string& name, const std::string& key, const std::string& text) {
    TensorFile file = load_safetensors(folder / name);
    file.metadata.at(key) = text;
    save_safetensors(folder / name, file);
  }

  const std::string small =
      "--data table.csv --model 'linear(classes)' --epochs 2 --device cpu --threads 1 --no-plots ";
  const std::string train = "'" REEL_TRAIN "' " + small;
  const std::string bag = "'" REEL_BAG "' -n 2 " + small;
  const std::string batch = "'" REEL_BATCH "' --largest-only " + small;
  const std::string predict = "'" REEL_PREDICT "' ";
  const std::string chess = "'" REEL_CHESS "' ";
  const std::string sweep = "'" REEL_SWEEP "' --no-plots --grid lr=0.01 --minimize train_loss ";
};

TEST_F(Files, AUsersFileIsNeverReplaced) {
  const std::pair<std::string, const char*> cases[] = {
      {train, "metrics.csv"},
      {train + "--resume", "config.toml"},
      {train + "--resume", "checkpoint.safetensors"},
      {train, "loss.png"},
      {train, "tensorboard"},
      {bag + "--resume", "members.csv"},
      {bag, "members/000.safetensors"},
      {bag + "--scaling --launcher none", "cores/results.csv"},
      {batch, "tries.csv"},
      {chess + tiny, "games.pgn"}};
  for (const auto& [command, name] : cases) {
    fs::remove_all(folder / "run");
    put(fmt::format("run/{}", name), "mine");
    expect_refusal(command + " --out run --overwrite", {name, "not as reel wrote it"});
  }
  for (const char* name : {"config.toml", "report.html", "trials/1/notes.txt", "rerun/notes.txt"}) {
    fs::remove_all(folder / "run");
    put(fmt::format("run/{}", name), "mine");
    expect_refusal(sweep + "--out run --overwrite -- " + train, {name, "not as reel wrote it"});
  }
}

TEST_F(Files, NeitherIsOneThatAUserChangedOrAdded) {
  summary(train + "--out run");
  put("run/tensorboard/events.out.tfevents.1.host", "mine");
  put("run/notes.txt", "mine");
  summary(train + "--out run --overwrite");
  EXPECT_EQ(folder.read("run/tensorboard/events.out.tfevents.1.host"), "mine");
  EXPECT_EQ(folder.read("run/notes.txt"), "mine");

  put("run/metrics.csv", folder.read("run/metrics.csv") + "the best run so far\n");
  expect_refusal(train + "--out run --overwrite", {"metrics.csv"});
  expect_refusal(train + "--out run --resume", {"metrics.csv"});
}

TEST_F(Files, EditedSettingsAreUsedAndKept) {
  const double steps = summary(train + "--out run").at("steps");
  const std::string again = "'" REEL_TRAIN "' --config run/config.toml --out run ";
  EXPECT_EQ(summary(again + "--resume --epochs 4").at("resumed_steps"), steps);
  summary(again + "--overwrite");
  expect_refusal(again + "--overwrite --lr 0.5", {"config.toml is an input"});

  std::string edited = folder.read("run/config.toml");
  put("run/config.toml", edited.replace(edited.find("epochs = 4"), 10, "epochs = 6"));
  EXPECT_EQ(summary(again + "--resume").at("steps"), 3 * steps);
  EXPECT_EQ(folder.read("run/config.toml"), edited);
}

TEST_F(Files, AFolderWithoutARecordIsToldByItsContents) {
  for (const std::string& command : {train + "--profile ", bag, chess + tiny}) {
    SCOPED_TRACE(command);
    for (const char* flag : {"", "--resume", "--overwrite"}) {
      summary(command + "--out run " + flag);
      fs::remove(folder / "run/reel-files.json");
    }
    put("run/metrics.csv", "step,mine\n");
    expect_refusal(command + "--out run --overwrite", {"metrics.csv"});
    fs::remove_all(folder / "run");
  }
}

TEST_F(Files, AnOutputFileReplacesOnlyItsOwnKind) {
  summary(train + "--out model");
  summary(train + "--target y --task regression --out regression");
  fs::create_directory(folder / "run");
  const std::string plot = "'" REEL_BAG "' -n 1 -e 1 -f table.csv --device cpu --overwrite -o run/";
  for (int repeat = 0; repeat < 2; ++repeat) {
    summary(predict + "model table.csv --overwrite -o run/classes.csv");
    summary(predict + "regression table.csv --overwrite -o run/numbers.csv");
    summary(predict + "model table.csv --overwrite --out model");
    summary(chess + "generate --games 1 --overwrite -o run/games");
    summary(plot + "matrix.png");
  }
  for (const char* text : {"prediction,actual\n1,1\n", "prediction,a,b,note\na,1,0,odd\n"}) {
    put("run/mine.csv", text);
    expect_refusal(predict + "model table.csv --overwrite -o run/mine.csv", {"mine.csv"});
  }
  expect_refusal(predict + "model table.csv --overwrite -o run/games", {"games"});
  expect_refusal(chess + "generate --games 1 --overwrite -o run/classes.csv", {"classes.csv"});
  expect_refusal(plot + "mine.csv --out run --resume", {"mine.csv"});
  expect_refusal(plot + "metrics.csv --out run", {"the run's own files"});
}

TEST_F(Files, AnInputIsNeverReplacedUnderAnyName) {
  summary(train + "--out run");
  fs::create_symlink("table.csv", folder / "soft.csv");
  fs::create_hard_link(folder / "table.csv", folder / "hard.csv");
  fs::create_directory_symlink("run", folder / "link");
  for (const char* output :
       {"run/../table.csv", "soft.csv", "hard.csv", "link/model.safetensors"}) {
    expect_refusal(predict + "run table.csv --overwrite -o " + output, {"is an input"});
  }
  expect_refusal(train + "--out run --init link/model.safetensors --overwrite", {"is an input"});
  expect_refusal(
      train + "--out run --data link/metrics.csv --target train_loss --test-ratio 0 --overwrite",
      {"metrics.csv is an input"});

  fs::remove_all(folder / "run");
  ASSERT_EQ(run(sweep + "--out run -- " + train).status, 0);
  expect_refusal(
      sweep + "--out run --overwrite -- " + train + "--init run/trials/1/seed-0/model.safetensors",
      {"is an input"});
}

TEST_F(Files, NorIsAnImageInAnInputFolder) {
  const std::string plots = "'" REEL_TRAIN "' --device cpu --epochs 1 --out run/a ";
  summary(plots + "--data table.csv");
  fs::create_directory(folder / "run/b");
  fs::copy(folder / "run/a/loss.png", folder / "run/b");
  expect_refusal(plots + "--overwrite --data run --test-ratio 0 --input-shape 1,8,8",
                 {".png is an input"});
}

TEST_F(Files, EarlierResultsStayUntilTheNewRunHasSucceeded) {
  summary(train + "--out run --profile");
  const auto before = files("run");
  const std::string longer = train + "--epochs 100000000 --checkpoint-every 5 --out run ";
  const std::string checkpoint = "run/reel-pending/checkpoint.safetensors";
  EXPECT_EQ(run(train + "--out run --overwrite --lr 1e38 --optimizer sgd --loss mse").status, 1);
  signal_at(checkpoint, "TERM", longer + "--overwrite --seed 1");
  EXPECT_THAT(folder.read("stderr"), HasSubstr("--resume --out run\n"));
  signal_at(checkpoint, "KILL", longer + "--overwrite --seed 2");
  EXPECT_TRUE(files("run") == before);
  EXPECT_EQ(summary(predict + "run table.csv -o answers.csv").at("rows"), 60);

  // Either run continues, by its settings.
  EXPECT_EQ(summary(train + "--out run --profile --resume").at("checkpoints"), 0);
  EXPECT_EQ(folder.read("run/model.safetensors"), before.at("run/model.safetensors"));
  EXPECT_GT(summary(longer + "--resume --seed 2 --stop-after 1e-9").at("resumed_steps"), 0);
  EXPECT_NE(folder.read("run/model.safetensors"), before.at("run/model.safetensors"));
  EXPECT_FALSE(exists("run/profile.txt"));
  EXPECT_FALSE(exists("run/reel-pending"));
}

TEST_F(Files, SoDoesAnEnsemble) {
  summary(bag + "--out run");
  const auto before = files("run");
  const std::string other = bag + "--out run --seed 1 ";
  signal_at("run/reel-pending/members/001.safetensors", "KILL", other + "-n 10000 --overwrite");
  EXPECT_TRUE(files("run") == before);
  EXPECT_EQ(summary(other + "--resume").at("resumed_members"), 2);
  EXPECT_NE(folder.read("run/ensemble.safetensors"), before.at("run/ensemble.safetensors"));
}

TEST_F(Files, SoDoesASweep) {
  const std::string in_run = sweep + "--out run ";
  ASSERT_EQ(run(in_run + "-- " + train).status, 0);
  const auto before = files("run");
  EXPECT_EQ(run(in_run + "--overwrite -- " + train + "--target absent").status, 1);
  folder.write("trial.sh", R"(mkdir once && sleep 100; echo '{"train_loss": 7}')");
  signal_at("once", "TERM", in_run + "--overwrite -- sh trial.sh");
  EXPECT_TRUE(files("run") == before);

  const Result result = run(in_run + "--json -- sh trial.sh");
  EXPECT_THAT(result.out, HasSubstr(R"("best_out":"run/trials/1/seed-0")"));
  EXPECT_THAT(folder.read("run/results.csv"), HasSubstr(",7,"));
  EXPECT_THAT(folder.read("run/config.toml"), HasSubstr("trial.sh"));
  EXPECT_FALSE(exists("run/trials/1/seed-0/model.safetensors"));
  EXPECT_FALSE(exists("run/reel-pending"));
}

TEST_F(Files, AReplacementThatWasCutShortIsCompleted) {
  summary(train + "--out run --seed 1");
  const std::string model = folder.read("run/model.safetensors");
  fs::create_directory(folder / "run/reel-pending");
  fs::rename(folder / "run/model.safetensors", folder / "run/reel-pending/model.safetensors");
  put("run/model.safetensors", "the earlier model");
  put("run/reel-files.json", R"({"moves": ["metrics.csv", "model.safetensors"],)" +
                                 folder.read("run/reel-files.json").substr(1));
  EXPECT_THAT(run(train + "--out run").err, HasSubstr("--overwrite"));
  EXPECT_EQ(folder.read("run/model.safetensors"), model);
  EXPECT_FALSE(exists("run/reel-pending"));
}

TEST_F(Files, AResumeWithOtherSettingsShowsTheDifference) {
  summary(bag + "--out run --no-checkpoint");
  expect_refusal(bag + "--out run --resume --epochs 1", {"ensemble", "epochs was 2, and is now 1"});

  summary(bag + "--out run --overwrite");
  fs::remove(folder / "run/members/000.safetensors");
  expect_refusal(bag + "--out run --resume -n 1 --lr 0.5", {"lr was", "is now 0.5"});

  fs::remove_all(folder / "run");
  summary(batch + "--out run");
  expect_refusal(train + "--out run --resume", {"the command was reel-batch"});
}

TEST_F(Files, AResumeComparesTheContentsOfInit) {
  summary(train + "--out a");
  summary(train + "--out b --seed 1");
  fs::copy(folder / "a/model.safetensors", folder / "renamed");
  for (const auto& [command, saved] : {std::pair(train, "run/checkpoint.safetensors"),
                                       std::pair(bag + "-n 1 ", "run/members/000.safetensors")}) {
    fs::remove_all(folder / "run");
    const std::string resume = command + "--out run --resume --init ";
    summary(resume + "a/model.safetensors");
    expect_refusal(resume + "b/model.safetensors", {"init was"});
    summary(resume + "renamed");

    set_metadata(saved, "settings.init", "model.safetensors");  // as older files have it
    fs::remove(folder / "run/reel-files.json");
    summary(resume + "a/model.safetensors");
  }
}

TEST_F(Files, AndOfTheTestGames) {
  const std::string resume = chess + tiny + "--data games --test-ratio 0.5 --games 0 --no-plots " +
                             "--positions 4 --model movehead --out run --resume";
  const auto generate = [&](const char* first, const char* second) {
    folder.write("a.pgn", fmt::format("1. {} e5 *\n\n1. {} d5 *\n", first, second));
    summary(chess + "generate --pgn a.pgn -o games --overwrite");
  };
  generate("e4", "d4");
  summary(resume);
  // One of the two games is the test set.
  generate("a4", "d4");
  std::string errors = run(resume).err;
  generate("e4", "a4");
  errors += run(resume).err;
  EXPECT_THAT(errors, HasSubstr("test data was 2 positions of 1 games with the digest"));

  generate("e4", "d4");
  set_metadata("run/checkpoint.safetensors", "settings.test data", "2 positions of 1 games");
  fs::remove(folder / "run/reel-files.json");
  EXPECT_EQ(summary(resume).at("resumed_steps"), 4);
}

}  // namespace
}  // namespace reel::testing
