#include "messages.h"

#include <cmath>
#include <cstdio>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace reel::sweeps {
namespace {

// "trial 3 (lr=0.1, seed 2)"
std::string describe(const Task& task, const State& state) {
  const Definition& definition = state.definition;
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < definition.variables.size(); ++i) {
    const AnySetting& variable = definition.variables[i];
    const SettingValue& value = state.trials[task.run_num - 1].values[i];
    const bool is_real = variable.range && !variable.range->integer;
    parts.push_back(variable.name + '=' +
                    (is_real ? fmt::format("{:.4g}", value.as<double>()) : value.text()));
  }
  if (definition.repeats > 1)
    parts.push_back(fmt::format("seed {}", definition.seed + task.repeat));
  if (task.stop != no_stop) parts.push_back(fmt::format("to epoch {}", task.stop));
  if (parts.empty()) return fmt::format("trial {}", task.run_num);
  return fmt::format("trial {} ({})", task.run_num, fmt::join(parts, ", "));
}

}  // namespace

void Messages::opened(const State& state, const std::filesystem::path& folder, int jobs,
                      int threads) {
  const std::string earlier =
      state.trials.empty() ? "" : fmt::format("; {} trials were begun before", state.trials.size());
  say(fmt::format("sweep: {} search in {}, {} at a time with {} thread{} each{}",
                  name_of(state.definition.search), folder.string(), jobs, threads,
                  threads == 1 ? "" : "s", earlier));
}

void Messages::show(const Schedule& round, std::int64_t trials, const Definition& definition) {
  const std::int64_t total = trials * definition.repeats;
  const std::int64_t done = round.trials * definition.repeats - std::ssize(round.open);
  if (!verbose_ || total == 0 || trials == most_runs / definition.repeats) return;  // no known end
  if (!bar_ || bar_is_for_ != std::pair(round.stop, total)) {
    if (bar_ && round.stop > bar_is_for_.first) bar_->update(bar_is_for_.second);
    bar_.reset();
    if (done == total) return;
    std::string label = definition.halving ? "last round" : "sweep";
    if (round.stop != definition.last_stop()) label = fmt::format("round to epoch {}", round.stop);
    bar_is_for_ = {round.stop, total};
    bar_.emplace(Progress::Options{.label = label, .total = total, .unit = "runs"});
    bar_->start_from(done);
    bar_done_before_ = done;
  }
  if (done > bar_done_before_) bar_->update(done);  // before that, there is no rate to show
}

void Messages::finished(const Task& task, const Outcome& outcome, const State& state,
                        const std::filesystem::path& folder) {
  const Definition& definition = state.definition;
  const Outcome verdict = judged(outcome, definition);
  const std::string trial = describe(task, state);
  if (verdict.status == TrialStatus::ok) {
    say(fmt::format("{}: {} {:.5g} in {}", trial, definition.objective,
                    objective_of(outcome, definition).value_or(NAN),
                    format_duration(outcome.seconds)));
    return;
  }
  const std::string line =
      fmt::format("{}: {}: {}", trial, to_string(verdict.status), verdict.reason);
  if (verdict.status == TrialStatus::diverged) return say(line);  // a result like any other
  warn(definition.command.words.empty() ? line
                                        : fmt::format("{} (see {}.stderr)", line, folder.string()));
}

void Messages::waiting(const Task& task, const State& state) {
  const std::string& worker = state.run(task).worker;
  if (worker.empty() || std::exchange(awaited_, worker) == worker) return;
  say(fmt::format("waiting for {}, which the worker {} has", describe(task, state), worker));
}

void Messages::say(const std::string& line) {
  if (verbose_) warn(line);
}

void Messages::warn(const std::string& line) {
  if (bar_) return bar_->note(line);
  std::fputs((line + '\n').c_str(), stderr);
}

}  // namespace reel::sweeps
