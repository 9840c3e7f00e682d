// What a sweep may rank: scores of validation rows, of one data set, and no fault of the machine.
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "program.h"

namespace reel::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;
using Json = nlohmann::json;

class SweepScores : public Program {
 protected:
  // Validation prefers the largest x, and the test rows the smallest.
  SweepScores() : Program(REEL_SWEEP) {
    const std::string script = R"(
      echo "$1 $REEL_VALIDATE/$REEL_SPLIT_SEED/$REEL_DATA_VERSION" >>calls
      [ -e hook ] && . ./hook
      echo "{\"test_loss\": $1.5, \"validation_loss\": -$1, \"train_loss\": 0}")";
    write_program("reel-train", script);
    write_program("other", script);
    write_program("mpiexec", R"(shift 3; exec "$@")");
  }

  void write_program(const std::string& name, const std::string& script) const {
    fs::permissions(folder.write(name, "#!/bin/sh\n" + script + '\n'), fs::perms::owner_all);
  }

  Result attempt(const std::string& flags, const std::string& environment = "") const {
    fs::remove(folder / "calls");
    return run("--out out --no-plots --quiet --minimize test_loss " + flags, environment);
  }
  Json sweep(const std::string& flags) const {
    const Result result = attempt("--json " + flags);
    EXPECT_EQ(result.status, 0) << flags << '\n' << result.err;
    return Json::parse(result.out);
  }
  void start_anew() const { fs::remove_all(folder / "out"); }
};

TEST_F(SweepScores, ReelsProgramsAreRankedOnValidationRows) {
  const std::string flags = "--grid x=1,2 --repeats 2 --seed 5 -- ./reel-train {x}";
  const Json summary = sweep(flags);
  EXPECT_THAT(folder.read("stderr"), HasSubstr("ranking by validation_loss"));
  EXPECT_EQ(folder.read("calls"), "1 1/5/\n1 1/5/\n2 1/5/\n2 1/5/\n");
  EXPECT_EQ(summary["objective"], "validation_loss");
  EXPECT_EQ(summary["best"]["test_loss"], 2.5);
  EXPECT_THAT(summary["best_command"].get<std::string>(),
              StartsWith("env REEL_SPLIT_SEED=5 REEL_VALIDATE=1 ./reel-train 2"));
  const auto names_both =
      AllOf(HasSubstr("ranked by validation_loss"), HasSubstr("test_loss is 2.5"));
  EXPECT_THAT(attempt(flags).out, names_both);
  EXPECT_THAT(folder.read("out/report.html"), names_both);
}

TEST_F(SweepScores, AlsoBehindALauncherAndNoOtherProgramIs) {
  for (const char* command : {"./mpiexec --oversubscribe -n 2 ./reel-train {x}",
                              "env A=1 ./reel-train {x}", "sh -c 'cd .; ./reel-train {x}'"}) {
    start_anew();
    EXPECT_EQ(sweep(fmt::format("--grid x=1,2 -- {}", command))["best"]["x"], 2) << command;
  }
  start_anew();
  EXPECT_EQ(sweep("--grid x=1,2 -- ./other {x} --rival reel-train")["best"]["x"], 1);
  EXPECT_EQ(folder.read("calls"), "1 //\n2 //\n");
}

TEST_F(SweepScores, HalvingPrunesOnValidationRows) {
  sweep("--grid x=1,2,3 --halving --max-epochs 3 -- ./reel-train {x}");
  EXPECT_EQ(folder.read("calls"), "1 1/0/\n2 1/0/\n3 1/0/\n3 1/0/\n");
}

TEST_F(SweepScores, TrialsWithAndWithoutValidationRowsAreNotMixed) {
  sweep("--grid x=1 -- ./reel-train {x}");
  sweep("--grid x=1,2 --minimize train_loss -- ./reel-train {x}");
  EXPECT_EQ(folder.read("calls"), "2 1/0/\n");

  start_anew();
  sweep("--grid x=1 --minimize train_loss -- ./reel-train {x}");
  EXPECT_THAT(attempt("--grid x=1,2 -- ./reel-train {x}").err, HasSubstr("no validation rows"));
}

TEST_F(SweepScores, AJournalOfVersion1KeepsItsMetricAndItsSplit) {
  fs::create_directories(folder / "out/journal");
  folder.write("out/journal/000001.json",
               R"({"event":"define","version":1,"command":["./reel-train","{x}"],"append":true,
                   "objective":"test_loss","maximize":false,"repeats":1,"search":"tpe","seed":0,
                   "settings":[{"name":"x","values":["1"]}]})");
  sweep("--search tpe --grid x=1 -- ./reel-train {x}");
  const Json summary = sweep("--search tpe --grid x=1,2 -- ./reel-train {x}");
  EXPECT_EQ(folder.read("calls"), "2 //1\n");
  EXPECT_EQ(summary["best"]["x"], 1);
  EXPECT_THAT(summary["best_command"].get<std::string>(), StartsWith("env REEL_DATA_VERSION=1 ./"));
}

TEST_F(SweepScores, ChangedDataIsRefusedBeforeAnyTrial) {
  fs::create_directories(folder / "images/cat");
  folder.write("run.toml", "lr = 0.1\ndata = 'my rows'\n");
  const std::pair<const char*, const char*> cases[] = {
      {"-- ./reel-train {x} --data 'my rows'", "my rows"},
      {"-- ./reel-train {x} '--test-data=my rows'", "my rows"},
      {"-- ./reel-train {x} --data images", "images/cat/1.PNG"},
      {"--set data=rows -- ./reel-train {x}", "rows"},
      {"-- ./reel-train {x} --config run.toml", "my rows"},
      {R"(-- sh -c './reel-train {x} --init "my rows"')", "my rows"},
      {"-- ./other {x} rows.csv", "rows.csv"}};
  for (const auto& [command, file] : cases) {
    SCOPED_TRACE(command);
    start_anew();
    folder.write(file, "first");
    sweep(fmt::format("--grid x=1 {}", command));
    folder.write(file, "other");
    const std::string more = fmt::format("--grid x=1,2 {}", command);
    const Result result = attempt(more);
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.err, HasSubstr("has changed since the sweep's earlier trials read it"));
    EXPECT_FALSE(exists("calls"));
    folder.write(file, "first");
    EXPECT_EQ(sweep(more)["trials"], 2);
  }
}

TEST_F(SweepScores, SoIsDataThatChangesInMidSweep) {
  folder.write("rows", "first");
  folder.write("hook", "[ $1 = 2 ] && echo other >rows");
  const std::string flags = "--grid x=1,2,3 -- ./reel-train {x} --data rows";
  EXPECT_THAT(attempt(flags).err, HasSubstr("rows has changed while a trial was reading it"));
  EXPECT_THAT(folder.read("out/results.csv"), Not(HasSubstr("\n2,")));
  folder.write("rows", "first");
  fs::remove(folder / "hook");
  EXPECT_EQ(sweep(flags)["failed"], 0);
}

TEST_F(SweepScores, AProgramsOutputAndRepairedDataAreNoChange) {
  folder.write("log.csv", "");
  folder.write("rows.csv", "broken");
  folder.write("hook", "grep -q broken rows.csv && exit 1; echo $1 >>log.csv");
  const std::string flags = "--grid x=1,2,3 -- ./other {x} --log log.csv --data rows.csv";
  EXPECT_EQ(attempt(flags).status, 1);
  folder.write("rows.csv", "whole");
  EXPECT_EQ(sweep("--retry-failed " + flags)["failed"], 0);
}

TEST_F(SweepScores, NoTrialIsBlamedForALackOfDescriptors) {
  const std::string flags = "--grid x=1 -- ./other {x}";
  for (int limit = 6; limit < 20; ++limit) {
    SCOPED_TRACE(limit);
    start_anew();
    const Result result = attempt(flags, fmt::format("prlimit --nofile={}", limit));
    if (result.status != 0) {
      EXPECT_THAT(result.err, HasSubstr("Too many open files"));
    }
    EXPECT_EQ(sweep(flags)["failed"], 0);
  }
}

TEST_F(SweepScores, NorForALackOfProcessesOrMemory) {
  const std::string flags = "--grid x=1,2 -- ./other {x}";
  for (const auto& [message, cause] :
       {std::pair("libgomp: Thread creation failed: Resource temporarily unavailable", "process"),
        std::pair("reel-train: out of memory", "no trial found enough memory")}) {
    start_anew();
    folder.write("hook", fmt::format("echo '{}' >&2; exit 1", message));
    EXPECT_THAT(attempt(flags).err, AllOf(HasSubstr(cause), HasSubstr(message)));
    fs::remove(folder / "hook");
    EXPECT_EQ(sweep(flags)["failed"], 0);
  }
  // Where others fit, it is the trial's settings that need too much.
  start_anew();
  folder.write("hook", "[ $1 = 1 ] && echo 'out of memory' >&2 && exit 1");
  EXPECT_EQ(sweep(flags)["failed"], 1);
}

}  // namespace
}  // namespace reel::testing
