// The sweep of a C++ function.
#include <fmt/format.h>

#include "reel/core/context.h"
#include "reel/core/fail.h"
#include "reel/core/integers.h"
#include "reel/core/stopwatch.h"
#include "reel/core/thread_state.h"
#include "reel/report/history.h"
#include "reel/train/fit_options.h"

#include "schedule.h"
#include "worker.h"

namespace reel {
namespace sweeps {
namespace {

using Function = std::function<TrialMetrics(Trial&)>;

Outcome call(const Function& function, Trial& trial, const std::atomic<bool>& cancel) {
  const Stopwatch running;
  const ScopedValue cancellation(this_thread_state.cancelled, &cancel);
  try {
    TrialMetrics metrics = function(trial);
    return {.metrics = std::move(metrics), .seconds = running.seconds()};
  } catch (const std::exception& error) {
    return failure(error.what(), running.seconds());
  } catch (...) {
    return failure("it threw something that is not a std::exception", running.seconds());
  }
}

void draw_curves(const Trial& trial) {
  ObserverPlotOptions options{.title = fmt::format("trial {}, seed {}", trial.run_num, trial.seed)};
  for (const History::Series& series : parse_history({}, trial.observer.history()).series) {
    if (series.name != "epoch" && series.name != "lr") options.names.push_back(series.name);
  }
  try {
    if (!options.names.empty()) trial.observer.plot(trial.folder / "curves.png", options);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the report tells of a missing gnuplot
  }
}

}  // namespace
}  // namespace sweeps

const SettingValue& Trial::value(std::string_view name) const {
  for (const AnySetting& setting : settings) {
    if (setting.name == name && setting.value) return *setting.value;
  }
  fail("the trial has no setting '{}'; add it to the list that sweep() gets", name);
}

FitOptions Trial::fit_options() {
  FitOptions options;
  options.stop_after_epochs = stop_after_epochs;
  options.interrupted = interrupted;
  options.seed = seed;
  options.checkpoint = {.file = checkpoint, .resume = !checkpoint.empty()};
  options.observer = &observer;
  return options;
}

SweepResult sweep(const std::vector<AnySetting>& settings,
                  const std::function<TrialMetrics(Trial&)>& function,
                  const SweepOptions& options) {
  using namespace sweeps;
  if (!function) fail("sweep: the function is empty");
  const Definition definition = define(settings, {}, options);
  const ContextOptions whole = Context::current().options();

  const auto run = [&](const Assignment& assignment, const std::atomic<bool>& cancel) {
    const Context context({.threads = assignment.threads,
                           .memory_limit = ceil_div(whole.memory_limit, options.jobs),
                           .reuse_memory = whole.reuse_memory,
                           .precision = whole.precision});
    const std::filesystem::path& folder = assignment.folder;
    Trial trial{.run_num = assignment.run_num,
                .settings = assignment.settings,
                .seed = assignment.seed,
                .folder = folder,
                .stop_after_epochs = assignment.stop == no_stop ? 0 : assignment.stop,
                .checkpoint = definition.halving ? folder / "checkpoint.safetensors" : "",
                .observer = Observer(folder / "metrics.csv"),
                .interrupted = [&cancel] { return cancel.load(); }};
    std::optional<Outcome> outcome = call(function, trial, cancel);
    if (cancel) outcome.reset();
    trial.observer.flush();
    if (outcome && options.plots) draw_curves(trial);
    return outcome;
  };
  return work(definition, {.run = run}, options);
}

}  // namespace reel
