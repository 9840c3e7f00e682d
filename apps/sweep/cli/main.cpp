#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>

#include <nlohmann/json.hpp>

#include "reel/core/fail.h"
#include "reel/sweep/sweep.h"
#include "reel/train/stop_on_signal.h"

#include "common/command_line.h"
#include "sweep/cli/settings.h"

namespace reel::apps {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

// So that a sweep finds the other apps before they are installed.
void add_own_folder_to_path() {
  std::error_code error;
  const fs::path program = fs::read_symlink("/proc/self/exe", error);
  const char* path = std::getenv("PATH");
  if (error || path == nullptr) return;
  ::setenv("PATH", fmt::format("{}:{}", path, program.parent_path().string()).c_str(), 1);
}

// A number if that is how JSON would read its text.
Json to_json(const SettingValue& value) {
  Json parsed = Json::parse(value.text(), nullptr, false);
  if (parsed.is_number() || parsed.is_boolean()) return parsed;
  return value.number() ? Json(value.as<double>()) : Json(value.text());
}

// A count stays a whole number.
Json to_json(double metric) {
  const bool is_whole = metric == std::floor(metric) && std::abs(metric) < 0x1p53;
  return is_whole ? Json(static_cast<std::int64_t>(metric)) : Json(metric);
}

Run::Value best_row(const SweepResult& result) {
  const SweepRow* row = result.best();
  if (row == nullptr) return {};
  Json object{{"run_num", row->run_num}};
  for (std::size_t i = 0; i < row->values.size(); ++i) {
    object[result.variables[i].name] = to_json(row->values[i]);
  }
  for (const std::string& name : result.metric_names) {
    if (row->metrics.contains(name)) object[name] = to_json(row->metrics.at(name));
    if (row->spread.contains(name)) object[name + "_std"] = row->spread.at(name);
  }
  if (result.repeats > 1) object["repeats"] = row->runs.size();
  if (row->stop_after_epochs > 0) object["stop_after"] = to_json(row->stop_after_epochs);
  object["running_time"] = row->running_time;
  object["status"] = to_string(row->status);
  return Run::JsonText{object.dump(-1, ' ', false, Json::error_handler_t::replace)};
}

void report(Run& run, const SweepResult& result) {
  if (!result.rows.empty()) run.show(to_string(result) + '\n');
  run.report("objective", run.common().json ? result.objective : Run::Value());
  run.report("best", best_row(result));
  run.report("trials", std::ssize(result.rows));
  for (const TrialStatus status :
       {TrialStatus::failed, TrialStatus::diverged, TrialStatus::timeout, TrialStatus::pruned}) {
    const std::int64_t count = std::ranges::count(result.rows, status, &SweepRow::status);
    if (count > 0 || run.common().json) run.report(std::string(to_string(status)), count);
  }
  run.report("complete", Run::JsonText{result.complete ? "true" : "false"});
  const SweepRow* best = result.best();
  run.report("best_out", best ? best->runs.front().folder.string() : Run::Value());
  run.report("best_command", best ? result.best_command : Run::Value());
}

struct Sweep {
  SweepCommand trial;
  SettingFlags declared;
  SweepOptions options;
  std::optional<std::string> minimize, maximize;
  std::optional<Search> search;
  std::optional<std::int64_t> trials, halving_factor;
  std::int64_t jobs = 1;
  std::optional<double> time_limit, trial_time_limit, min_epochs, max_epochs;
  bool halving = false, no_append = false, no_wait = false;

  Command command() {
    const auto metric = formats::text("METRIC");
    const auto count = formats::integer(1, 100'000);
    const auto searches = formats::choice<Search>(
        {{"grid", Search::grid}, {"random", Search::random}, {"tpe", Search::tpe}});
    Format<std::string> word = formats::text("COMMAND");
    word.read = [](std::string_view text) { return std::string(text); };  // it may be empty

    std::vector<Flag> flags{
        list("command", trial.words, word, "What a trial runs, without a shell").mandatory()};
    flags.front().kind = Flag::Kind::trailing;
    flags = joined(
        {flags,
         declared.declare(),
         {list("vary", options.vary, formats::text("NAME"), "Vary only these [default: all]"),
          toggle("dev", options.dev, "A quick run, with the development values"),
          flag("minimize", minimize, metric, "A key of the command's JSON, or running_time")
              .instead_of("maximize")
              .mandatory(),
          flag("maximize", maximize, metric, "The same, where more is better")
              .instead_of("minimize"),
          flag("search", search, searches,
               "How to choose points [default: random with a range, else grid]"),
          flag("trials", trials, count,
               "Points in all [default: the whole grid; else up to the time limit, or 20]"),
          flag("repeats", options.repeats, count, "Runs of each point, with seeds from --seed up"),
          toggle("halving", halving, "Train all a little, and only the best further"),
          flag("min-epochs", min_epochs, formats::number(),
               "Of halving's first round [default: 1]"),
          flag("max-epochs", max_epochs, formats::number(),
               "Of its last [default: the command's --epochs]"),
          flag("halving-factor", halving_factor, formats::integer(2, 1000),
               "Each round keeps one trial in N [default: 3]"),
          flag("jobs", jobs, formats::integer(1, 1024), "Runs at once; they divide the threads"),
          flag("time-limit", time_limit, formats::duration(),
               "For the sweep, which can be continued"),
          flag("trial-time-limit", trial_time_limit, formats::duration(), "For each run"),
          toggle("no-append", no_append, "Do not append --json, --out, --seed and --threads"),
          toggle("retry-failed", options.retry_failed, "Run again what failed or timed out")
              .unsaved(),
          toggle("no-wait", no_wait, "End when other processes have all the work that is left")}});
    return {
        .name = "reel-sweep",
        .help =
            "Finds the settings with which the command after -- prints the best metric as JSON.\n"
            "A value replaces {name} in the command, or else is appended as --name value.\n"
            "There are also {out}, {seed}, {threads}, {job} and {stop-after}.\n"
            "The same command with the same --out continues a sweep, or shares its work.",
        .examples =
            {"reel-sweep --grid batch-size=64,256 --grid lr=0.01,0.1,1 --minimize test_loss "
             "-- reel-chess train --model chess-mlp",
             "reel-sweep --range lr=1e-4:1:log --search tpe --trials 27 --halving "
             "--maximize test_accuracy -- reel-train --epochs 9",
             "reel-sweep --grid depth=2,4 --minimize loss --no-append -- python3 fit.py {depth}",
             "reel-sweep --config sweep.toml --dev"},
        .flags = flags,
        .run = std::ref(*this),
        .launched = Launched::as_copies};
  }

  void settle_options(const CommonFlags& common) {
    if (!halving && (min_epochs || max_epochs || halving_factor)) {
      fail("--min-epochs, --max-epochs and --halving-factor need --halving");
    }
    if (halving) {
      const HalvingOptions usual;
      options.halving = {min_epochs.value_or(usual.min_epochs),
                         max_epochs.value_or(usual.max_epochs),
                         halving_factor.value_or(usual.factor)};
    }
    options.minimize = minimize.value_or("");
    options.maximize = maximize.value_or("");
    options.folder = common.out;
    options.search = search.value_or(Search::automatic);
    options.trials = trials.value_or(0);
    options.seed = common.seed;
    options.jobs = static_cast<int>(jobs);
    options.time_limit_seconds = time_limit.value_or(0);
    options.trial_time_limit_seconds = trial_time_limit.value_or(0);
    options.interrupted = StopOnSignal::requested;
    options.overwrite = common.overwrite;
    options.wait_for_others = !no_wait;
    options.plots = !common.no_plots;
    options.show_progress = !common.quiet;
    trial.append = !no_append;
  }

  void operator()(Run& run) {
    settle_options(run.common());
    std::vector<AnySetting> settings = declared.settings();
    if (run.common().device != "auto") settings.push_back({"device", run.common().device});
    if (const Precision precision = run.common().precision; precision != Precision::float32) {
      settings.push_back({"precision", std::string(to_string(precision))});
    }
    if (options.dev && declared.dev.empty())
      run.warn("--dev changes nothing: there is no [dev] table and no --dev-value");
    options.on_update = [&](const SweepResult& result) {
      run.adopt_folder(result.folder, {"results.csv", "report.html", "heatmap.png", "line.png",
                                       "variables.png", "progress.png", "curves.png"});
    };
    run.expect_to_adopt_folder();
    add_own_folder_to_path();

    SweepCommand command = trial;  // which config.toml keeps as it was given
    for (const fs::path& plugin : run.common().plugins) {
      command.words.insert(command.words.end(), {"--plugin", fs::absolute(plugin)});
    }

    const StopOnSignal signals;
    const SweepResult result = sweep(settings, command, options);
    const std::string remedy =
        run.how_to_continue("--out") + (options.overwrite ? ", without --overwrite" : "");
    if (StopOnSignal::requested()) fail("interrupted; {}", remedy);
    report(run, result);
    if (!result.complete)
      run.say(no_wait ? "the sweep is not complete yet" : "the time is up; " + remedy);
    if (result.best() != nullptr || (no_wait && !result.complete)) return;

    run.finish();
    if (result.rows.empty()) fail("no trial ended within the time limit");
    const SweepRow& first = result.rows.front();
    fail("no trial succeeded; trial {}: {}: {}", first.run_num, to_string(first.status),
         first.reason);
  }
};

}  // namespace
}  // namespace reel::apps

int main(int argc, char** argv) {
  reel::apps::Sweep sweep;
  return run_program(sweep.command(), argc, argv);
}
