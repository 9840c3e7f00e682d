// reel-sweep, with small shell scripts for trials.
#include <algorithm>
#include <chrono>
#include <csignal>
#include <sstream>
#include <thread>

#include <nlohmann/json.hpp>

#include "program.h"

namespace reel::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using Json = nlohmann::json;

class ReelSweep : public Program {
 protected:
  ReelSweep() : Program(REEL_SWEEP) {}

  // The arguments of a sweep in out/ whose trials run the script, with x for its $1.
  std::string sweep_of(const std::string& flags, const std::string& script) const {
    folder.write("trial.sh", script + '\n');
    return "--out out --no-plots --json --minimize loss " + flags + " -- sh trial.sh {x}";
  }

  Json sweep(const std::string& arguments) const {
    const Result result = run(arguments);
    EXPECT_EQ(result.status, 0) << result.err;
    return Json::parse(result.out);
  }

  std::vector<std::string> lines(const std::string& name) const {
    std::vector<std::string> found;
    std::istringstream text(folder.read(name));
    for (std::string line; std::getline(text, line);) found.push_back(line);
    return found;
  }

  std::vector<std::string> statuses() const {
    std::vector<std::string> rows = lines("out/results.csv");
    for (std::string& row : rows) row.erase(0, row.rfind(',') + 1);
    if (!rows.empty()) rows.erase(rows.begin());
    return rows;
  }

  // The processes in the file "pids" that still exist after a generous wait.
  std::vector<std::string> survivors() const {
    std::vector<std::string> pids = lines("pids");
    EXPECT_EQ(pids.size(), 3U);
    for (int wait = 0; wait < 2000; ++wait) {
      std::erase_if(pids, [](const std::string& pid) { return ::kill(std::stoi(pid), 0) != 0; });
      if (pids.empty()) break;
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return pids;
  }

  const std::string print_x = R"(echo "{\"loss\": $1}")";
  // Notes its own number, a child's, and that of one in a session of its own that ignores SIGTERM.
  const std::string start_family = R"(
    echo $$ >pids; sleep 100 & echo $! >>pids; rm -f ready; mkfifo ready
    setsid sh -c 'trap "" TERM; echo $$ >>pids; echo >ready; exec sleep 100' &
    read line <ready
  )";
  // The trial's parent is its guard.
  const std::string find_sweep = "read pid name state sweep rest </proc/$PPID/stat\n";
};

TEST_F(ReelSweep, ValuesArePlacedOrAppendedAndNoShellReadsThem) {
  const std::string script = R"(printf '%s\n' "$@" "$OMP_NUM_THREADS" >words; echo '{"loss": 1}')";
  const std::string flags = R"(--grid 'x=$(touch hit); "{seed}' --grid 'model=conv(8, kernel=3)' )"
                            "--set lr=1e-3 --threads 5 --jobs 2 --seed 7";
  const Json summary = sweep(sweep_of(flags, script) + " 'a{seed}{other}'");
  const std::string x = R"($(touch hit); "{seed})";
  EXPECT_THAT(lines("words"),
              ElementsAre(x, "a7{other}", "--model", "conv(8, kernel=3)", "--lr", "1e-3", "--json",
                          "--out", "out/trials/1/seed-7", "--threads", "2", "2"));
  EXPECT_EQ(summary["best"]["x"], x);

  program = "/bin/sh";
  folder.write("again.sh", summary["best_command"].get<std::string>());
  EXPECT_EQ(run("again.sh").out, "{\"loss\": 1}\n");
  EXPECT_THAT(folder.read("words"), StartsWith(x + "\na7{other}\n--model\nconv(8, kernel=3)\n"));
  EXPECT_FALSE(exists("hit"));

  program = REEL_SWEEP;
  sweep(sweep_of("--grid x=1 --no-append --overwrite --threads 1", script) + " {out}");
  EXPECT_THAT(lines("words"), ElementsAre("1", "out/reel-pending/trials/1/seed-0", "1"));
}

TEST_F(ReelSweep, RanksDivideTheirRunsThreads) {
  using std::filesystem::perms;
  permissions(folder.write("mpiexec", "#!/bin/sh\necho $2 $3 >>calls\n"), perms::owner_all);
  sweep(
      "--json --no-plots --threads 6 --grid ranks=1,3,8 --minimize running_time -- ./mpiexec -n "
      "{ranks} {threads}");
  EXPECT_THAT(lines("calls"), ElementsAre("1 6", "3 2", "8 1"));
}

TEST_F(ReelSweep, TheLastJsonObjectHoldsTheMetrics) {
  folder.write("1", R"({"loss": 9} step {3} {"loss": 8})"
                    "\r\nresult: {\r\n"
                    R"( "note": "a \" }",
      "list": [{"loss": 7}, 2], "test": {"top": 0.5}, "loss": 1e-1, "fine": true} bye {} {"cut": )");
  folder.write("2", R"({"loss": NaN, "other": -Infinity})");
  folder.write("3", R"({"loss": null})");
  folder.write("4", "loss 0.01");
  folder.write("5", R"({"los": 0.01})");
  const Result result = run(sweep_of("--grid x=1,2,3,4,5", "cat $1"));
  const Json best = Json::parse(result.out)["best"];
  EXPECT_EQ(best["loss"], 0.1);
  EXPECT_EQ(best["test.top"], 0.5);
  EXPECT_EQ(best["fine"], 1);
  EXPECT_THAT(statuses(), ElementsAre("ok", "diverged", "failed", "failed", "failed"));
  EXPECT_THAT(result.err, AllOf(HasSubstr("no JSON object"), HasSubstr("there are los")));
}

TEST_F(ReelSweep, AllNanGivesNoBestAndAFailingExit) {
  const Result result = run(sweep_of("--grid x=NaN,Infinity", print_x));
  EXPECT_EQ(result.status, 1);
  EXPECT_TRUE(Json::parse(result.out)["best"].is_null());
  EXPECT_THAT(result.err, HasSubstr("reel-sweep: no trial succeeded"));
  EXPECT_THAT(statuses(), ElementsAre("diverged", "diverged"));
}

TEST_F(ReelSweep, CrashesAreRowsAndTheirReasonsAreShownAtOnce) {
  const std::string script = R"(
    if [ $1 = 1 ]; then echo 'no such file' >&2; exit 3; fi
    if [ $1 = 3 ]; then kill -KILL $$; fi
    cp stderr shown_so_far
  )";
  const Json summary = sweep(sweep_of("--grid x=1,2,3,4 --quiet", script + print_x));
  EXPECT_EQ(summary["trials"], 4);
  EXPECT_EQ(summary["failed"], 2);
  EXPECT_EQ(summary["best"]["x"], 2);
  EXPECT_THAT(statuses(), ElementsAre("failed", "ok", "failed", "ok"));
  EXPECT_THAT(lines("shown_so_far"),
              ElementsAre(HasSubstr("(x=1): failed: exit status 3: no such file"),
                          HasSubstr("(x=3): failed: killed by signal 9")));
  EXPECT_THAT(folder.read("out/trials/1/seed-0.stderr"), HasSubstr("no such file"));
}

TEST_F(ReelSweep, KilledDuringTheFourthOfSixItLeavesNoOrphanAndContinues) {
  const std::string script = "echo $1 >>calls\nif [ $1 = 4 ] && [ ! -e pids ]; then" +
                             start_family + find_sweep + "kill -KILL $sweep; wait; fi\n" + print_x;
  const std::string arguments = sweep_of("--grid x=1,2,3,4,5,6", script);
  EXPECT_NE(run(arguments).status, 0);
  EXPECT_THAT(survivors(), ElementsAre());
  EXPECT_EQ(sweep(arguments)["trials"], 6);
  EXPECT_THAT(lines("calls"), ElementsAre("1", "2", "3", "4", "4", "5", "6"));
  EXPECT_THAT(statuses(), AllOf(::testing::SizeIs(6), ::testing::Each("ok")));
}

TEST_F(ReelSweep, ASchedulersSignalToEveryProcessIsNoFailureOfTheTrial) {
  const std::string script =
      "if [ $1 = 2 ] && mkdir once; then\n" + find_sweep + "kill -TERM $sweep $$; fi\n";
  const std::string arguments = sweep_of("--grid x=1,2", script + print_x);
  EXPECT_THAT(run(arguments).err, HasSubstr("interrupted; to continue"));
  EXPECT_EQ(sweep(arguments)["complete"], true);
  EXPECT_THAT(statuses(), ElementsAre("ok", "ok"));
}

TEST_F(ReelSweep, NothingOutlivesATrialThatEndsByItself) {
  sweep(sweep_of("--grid x=1", start_family + print_x));
  EXPECT_THAT(survivors(), ElementsAre());
}

TEST_F(ReelSweep, TimeLimitsAreEnforced) {
  const std::string endless = "exec sleep 1000";
  EXPECT_THAT(run(sweep_of("--grid x=1,2 --time-limit 50ms", endless)).err,
              HasSubstr("time limit"));
  EXPECT_THAT(statuses(), ElementsAre());
  run(sweep_of("--grid x=1,2 --trial-time-limit 50ms", endless));
  EXPECT_THAT(statuses(), ElementsAre("timeout", "timeout"));
}

TEST_F(ReelSweep, ProcessesShareAFolder) {
  // Each of the first two trials waits for the other, so both processes must take part.
  const std::string script =
      "echo $1 >>calls; [ $1 = 1 ] && read x <meet; [ $1 = 2 ] && echo >meet\n";
  const std::string arguments = sweep_of("--grid x=1,2,3,4,5,6", script + print_x);
  const std::string other = "'" + program + "' " + arguments + " >other 2>/dev/null";
  folder.write("both.sh",
               "mkfifo meet; " + other + " & '" + program + "' " + arguments + " && wait $!");
  program = "/bin/sh";
  EXPECT_EQ(sweep("both.sh")["trials"], 6);
  EXPECT_EQ(Json::parse(folder.read("other"))["trials"], 6);
  EXPECT_THAT(lines("calls"), ::testing::UnorderedElementsAre("1", "2", "3", "4", "5", "6"));
}

TEST_F(ReelSweep, ASweepFileGivesDevelopmentValuesAndIsSaved) {
  folder.write("trial.sh", "echo \"$@\" >>calls\n" + print_x);
  folder.write("sweep.toml", R"(
    command = [
      "sh", "trial.sh",  # the program
      "{x}", "#1",
    ]
    minimize = "loss"
    no-append = true
    no-plots = true
    [grid]
    x = [2, 1]
    layer_sizes = ["8,8", "a]"]
    [set]
    epochs = 30
    [dev]
    epochs = 1
    x = 5
  )");
  sweep("--config sweep.toml --dev --json --out dev");
  sweep("--config dev/config.toml --json --out again");
  const std::string first = "5 #1 --layer_sizes 8,8 --epochs 1";
  const std::string second = "5 #1 --layer_sizes a] --epochs 1";
  EXPECT_THAT(lines("calls"), ElementsAre(first, second, first, second));
  EXPECT_THAT(sweep("--config sweep.toml --json --out whole")["best_command"].get<std::string>(),
              HasSubstr("1 '#1' --layer_sizes 8,8 --epochs 30"));
  expect_failure("--config sweep.toml --out dev",
                 {"different sweep", "epochs was 1 and is now 30"});
}

TEST_F(ReelSweep, HalvingResumesRealTrainingAndItsCommandReproducesTheBest) {
  const Json summary = sweep(
      "--out out --json --threads 1 --grid lr=1e-4,0.01,1e38 --halving --minimize train_loss -- "
      "reel-chess train --model movehead --positions 400 --epochs 3 --games 0 --no-plots --device "
      "cpu");
  EXPECT_THAT(statuses(), ElementsAre("pruned", "ok", "diverged"));
  EXPECT_GT(summary["best"]["resumed_steps"], 0);
  EXPECT_TRUE(is_picture("out/line.png"));
  EXPECT_TRUE(exists("out/report.html"));

  program = REEL_CHESS;
  const std::string again = summary["best_command"];
  EXPECT_EQ(sweep(again.substr(again.find(' ')))["train_loss"], summary["best"]["train_loss"]);
  EXPECT_TRUE(folder.read("out/rerun/model.safetensors") ==
              folder.read("out/trials/2/seed-0/model.safetensors"));
}

TEST_F(ReelSweep, MistakesAreNamedAndLeaveNothingBehind) {
  const std::string goal = "--minimize loss ";
  expect_failure(goal + "--grid x=1", {"COMMAND is required"});
  expect_failure("--grid x=1 -- true", {"--minimize or --maximize"});
  expect_failure(goal + "--grid x -- true", {"--grid", "name=value"});
  expect_failure(goal + "--grid x=1,,2 -- true", {"--grid", "missing"});
  expect_failure(goal + "--range x=1 -- true", {"--range", "LOW:HIGH"});
  expect_failure(goal + "--range x=1:2:exp -- true", {"--range", "exp"});
  expect_failure(goal + "--grid x=1 -- no-such-program", {"no-such-program", "PATH"});
  expect_failure(goal + "--grid x=1 -- 'echo {x}'", {"no shell"});
  expect_failure(goal + "--grid x=1 -- true {y}", {"{y}"});
  expect_failure(goal + "--grid x=1 --repeats 2 -- true --seed 1", {"repeats", "--seed"});
  expect_failure(goal + "--grid x=1 --halving --no-append -- true", {"{stop-after}"});
  expect_failure(goal + "--grid x=1 --max-epochs 9 -- true", {"--halving"});
  folder.write("bad.toml", "command = ['true'\n[grids]\n");
  expect_failure(goal + "--config bad.toml", {"bad.toml:2", "']'"});
  EXPECT_FALSE(exists("runs"));
}

}  // namespace
}  // namespace reel::testing
