// Every command against what goes wrong around it.
#include <algorithm>

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "program.h"

namespace reel::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Faults : public ReelChess {
 protected:
  Faults() {
    std::string table = "x,y,kind\n";
    for (int i = 0; i < 40; ++i)
      table += fmt::format("{},{},{}\n", i % 7, i % 5, i % 2 ? "a" : "b");
    folder.write("table.csv", table);
    summary(tiny + "--games 0 --no-plots --out chess");
    program = REEL_TRAIN;
    summary(small + "--no-plots --out table");
    program = "env";  // so the arguments are a whole command
  }

  /// `shell` is a script that runs the command as "$@".
  Result within(const std::string& shell, const std::string& command) const {
    return run(fmt::format("--default-signal=INT sh -c '{}' sh {} --quiet", shell, command));
  }

  static void expect_one_line(const Result& result, const std::string& part) {
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.err, ::testing::AllOf(::testing::StartsWith("reel-"), HasSubstr(part)));
    EXPECT_EQ(std::ranges::count(result.err, '\n'), 1) << result.err;
  }

  /// Locks, and temporary files and folders.
  std::vector<std::string> litter() const {
    std::vector<std::string> found;
    for (const fs::path& path : fs::recursive_directory_iterator(folder.path())) {
      const std::string name = path.filename();
      if (name.starts_with('.') || name.starts_with("reel-plot")) found.push_back(path);
    }
    return found;
  }

  const std::string small = "--data table.csv --model 'linear(classes)' --epochs 1 --device cpu ";
  const std::string chess = "'" REEL_CHESS "' ";
  const std::string train = "'" REEL_TRAIN "' " + small;
  const std::string bag = "'" REEL_BAG "' -n 2 " + small;
  const std::string predict = "'" REEL_PREDICT "' table table.csv ";
  const std::string batch = "'" REEL_BATCH "' --largest-only " + small;
  const std::string sweep = "'" REEL_SWEEP "' --config sweep.toml";
  /// Those that draw a picture when they are given --out.
  const std::vector<std::string> drawing{train,
                                         bag,
                                         predict,
                                         batch,
                                         sweep,
                                         chess + tiny,
                                         chess + "play chess --games 2",
                                         chess + "show chess"};
  const fs::path sweep_file = folder.write("sweep.toml", R"(command = ["echo", '{"y": {x}}']
    minimize = "y"
    no-append = true
    grid = "x=1,2")");

  std::vector<std::string> all() const {
    std::vector<std::string> commands = drawing;
    commands.push_back(chess + "generate --games 2 -o out/games");
    commands.push_back(chess + "perft startpos 1");
    return commands;
  }
  /// Runs it into a folder "out" that is not there yet.
  Result afresh(const std::string& shell, const std::string& command) const {
    fs::remove_all(folder / "out");
    return within(shell, command + " --out out");
  }
};

TEST_F(Faults, AFullDiskIsNamedAndLeavesNoPartOfAFile) {
  // clang's OpenMP makes a file of its own, and warns if it cannot.
  const std::string limited = R"(errors=$(prlimit --fsize=150 "$@" 2>&1 >/dev/null); status=$?
                                 echo "$errors" | grep -v ^OMP: >&2; exit $status)";
  for (const std::string& command : all()) {
    SCOPED_TRACE(command);
    expect_one_line(afresh(limited, command), "File too large");
    EXPECT_FALSE(exists("out/config.toml"));
    EXPECT_THAT(litter(), IsEmpty());
  }
  const std::string model = folder.read("chess/model.safetensors");
  expect_one_line(
      within(R"(prlimit --fsize=4000 "$@")", chess + tiny + "--out chess --overwrite --seed 1"),
      "File too large");
  EXPECT_TRUE(folder.read("chess/model.safetensors") == model);
  EXPECT_THAT(litter(), IsEmpty());
}

TEST_F(Faults, AFullDiskEndsASweepAndFailsNoTrial) {
  const std::string command = "'" REEL_SWEEP "' --no-plots --out out --config full.toml";
  folder.write("full.toml", R"(command = ["sh", "-c", '/bin/echo >disk && echo {\"x\": 1}']
    minimize = "x")");
  fs::create_symlink("/dev/full", folder / "disk");
  expect_one_line(within(R"(LC_ALL=C "$@")", command), "found the disk full");
  fs::remove(folder / "disk");
  EXPECT_EQ(summary(command).at("failed"), 0);
}

TEST_F(Faults, AnUnwritablePlaceIsFoundBeforeTheWork) {
  const std::string as_user =
      ::geteuid() == 0 ? R"(setpriv --bounding-set=-dac_override --inh-caps=-all "$@")" : R"("$@")";
  fs::create_directory(folder / "locked");
  fs::permissions(folder / "locked", fs::perms::owner_read | fs::perms::owner_exec);
  expect_one_line(within(as_user, bag + "-o locked/a.png --out out"), "locked/a.png");
  EXPECT_FALSE(exists("out"));

  fs::remove(folder / "table.csv");  // which would be the complaint, if it were read first
  for (const std::string& command : all()) {
    SCOPED_TRACE(command);
    expect_one_line(within(as_user, command + " --out locked/new"),
                    "locked/new: Permission denied");
  }
  expect_one_line(within(as_user, predict + "-o locked/a.csv"), "locked/a.csv: Permission denied");
}

TEST_F(Faults, AStandardOutputThatTakesNothingIsAnError) {
  // The pipe has lost its reader before the command starts.
  const std::string closed_pipe =
      R"(mkfifo pipe; exec 3<>pipe 4>pipe 3<&-; rm pipe; exec "$@" >&4)";
  for (const std::string& command : all()) {
    SCOPED_TRACE(command);
    expect_one_line(afresh(closed_pipe, command + " --no-plots"), "standard output: Broken pipe");
  }
  expect_one_line(within(R"("$@" >/dev/full)", train + "--help"), "No space left");
  expect_one_line(afresh(R"("$@" >&-)", train + "--no-plots"), "standard output");
  EXPECT_TRUE(exists("out/model.safetensors"));
}

TEST_F(Faults, AMissingGnuplotCostsOneWarning) {
  fs::create_symlink("/bin/echo", folder / "echo");
  for (const std::string& command : drawing) {
    SCOPED_TRACE(command);
    const Result result = afresh(R"(PATH=$PWD "$@")", command);
    EXPECT_EQ(result.status, 0);
    EXPECT_THAT(result.err, ::testing::ContainsRegex("warning: .*gnuplot is not installed"));
    EXPECT_EQ(result.err.find("warning"), result.err.rfind("warning"));
  }
}

TEST_F(Faults, CtrlCSaysSoAndLeavesNothingBehind) {
  // While it reads its input: the pipe opens only once the program has opened it too.
  ASSERT_EQ(::mkfifo((folder / "pipe").c_str(), 0600), 0);
  const std::string reading = R"({ kill -INT $$; } >pipe & exec "$@")";
  expect_one_line(afresh(reading, train + "--data pipe"), "interrupted");
  expect_one_line(afresh(reading, chess + "generate --pgn pipe -o out/games"), "interrupted");
  EXPECT_FALSE(exists("out/games"));
  EXPECT_THAT(litter(), IsEmpty());

  fs::permissions(folder.write("gnuplot", "#!/bin/sh\nkill -INT $REEL\n"), fs::perms::owner_all);
  for (const std::string& command : drawing) {
    SCOPED_TRACE(command);
    const Result result = afresh(R"(REEL=$$ TMPDIR=$PWD PATH=$PWD:$PATH exec "$@")", command);
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.err, ::testing::ContainsRegex("reel-[a-z]+: interrupted.* out\n$"));
    EXPECT_THAT(litter(), IsEmpty());
  }
}

}  // namespace
}  // namespace reel::testing
