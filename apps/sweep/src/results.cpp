#include "results.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "reel/core/fail.h"
#include "reel/io/atomic_file.h"
#include "reel/io/csv_text.h"
#include "reel/sweep/sweep.h"

#include "folder.h"

namespace reel::sweeps {
namespace {

// A metric must not take the name of another column. One that only echoes its variable is dropped.
TrialMetrics metrics_of(const Outcome& outcome, const TrialState& trial,
                        const Definition& definition) {
  constexpr std::string_view columns[] = {"run_num", "running_time", "status", "stop_after",
                                          "repeats", "seed",         "reason", "folder"};
  const auto& variables = definition.variables;
  TrialMetrics metrics;
  for (const auto& [name, value] : outcome.metrics) {
    const auto variable = std::ranges::find(variables, name, &AnySetting::name);
    const bool is_variable = variable != variables.end();
    if (is_variable && trial.values[variable - variables.begin()].number() == value) continue;
    const bool is_taken = is_variable || std::ranges::count(columns, name) > 0;
    metrics[is_taken ? "reported_" + name : name] = value;
  }
  if (const auto objective = objective_of(outcome, definition)) {
    metrics[definition.objective] = *objective;
  }
  return metrics;
}

// Of the metrics that every run has.
void average(SweepRow& row) {
  const auto count = static_cast<double>(row.runs.size());
  for (const TrialRun& run : row.runs) row.running_time += run.running_time / count;
  for (const auto& [name, first] : row.runs.front().metrics) {
    // Offsets from a finite first value keep the mean of equal values exact.
    const double origin = std::isfinite(first) ? first : 0;
    std::vector<double> offsets;
    for (const TrialRun& run : row.runs) {
      if (run.metrics.contains(name)) offsets.push_back(run.metrics.at(name) - origin);
    }
    if (offsets.size() < row.runs.size()) continue;
    double mean = 0;
    double squares = 0;
    for (const double offset : offsets) mean += offset / count;
    for (const double offset : offsets) squares += (offset - mean) * (offset - mean);
    row.metrics[name] = origin + mean;
    if (count > 1) row.spread[name] = std::sqrt(squares / (count - 1));
  }
}

SweepRow row_of(std::int64_t run_num, const State& state, bool pruned,
                const std::filesystem::path& folder) {
  const Definition& definition = state.definition;
  const TrialState& trial = state.trials[run_num - 1];
  double stop = no_stop;  // the last that all of its runs have reached
  for (const RunState& run : trial.runs) {
    if (!run.rounds.empty()) stop = std::min(stop, run.rounds.rbegin()->first);
  }
  SweepRow row{
      .run_num = run_num, .values = trial.values, .stop_after_epochs = stop == no_stop ? 0 : stop};
  for (std::size_t repeat = 0; repeat < trial.runs.size(); ++repeat) {
    const auto& rounds = trial.runs[repeat].rounds;
    if (rounds.empty()) continue;
    Outcome outcome = judged(rounds.rbegin()->second, definition);
    if (outcome.status == TrialStatus::ok) {
      outcome = judged(rounds.lower_bound(stop)->second, definition);
    }
    const std::uint64_t seed = definition.seed + repeat;
    row.runs.push_back({seed, outcome.status, outcome.reason,
                        metrics_of(outcome, trial, definition), outcome.seconds,
                        run_folder(folder, run_num, seed)});
    if (row.status == TrialStatus::ok) {
      row.status = outcome.status;
      row.reason = outcome.reason;
    }
  }
  if (row.runs.empty()) return row;
  if (row.status == TrialStatus::ok && pruned && stop != definition.last_stop()) {
    row.status = TrialStatus::pruned;
    for (TrialRun& run : row.runs) run.status = TrialStatus::pruned;
  }
  average(row);
  return row;
}

// Scores from fewer epochs or fewer seeds do not compete with the others.
auto rank_of(const SweepRow& row, const SweepResult& result) {
  if (row.status != TrialStatus::ok && row.status != TrialStatus::pruned) {
    return std::tuple(2, 0.0, std::ptrdiff_t{0}, 0.0, row.run_num);
  }
  const double score = row.metrics.at(result.objective);
  return std::tuple(row.status == TrialStatus::ok ? 0 : 1,
                    row.stop_after_epochs == 0 ? -no_stop : -row.stop_after_epochs,
                    -std::ssize(row.runs), result.maximize ? -score : score, row.run_num);
}

// Gathers a CSV file cell by cell; the first row's names make the header.
class Table {
 public:
  void add(std::string_view name, std::string_view cell) {
    if (rows_ == 0) header_.append(row_is_new_ ? 0 : 1, ',').append(csv_text(name));
    if (!row_is_new_) body_ += ',';
    body_ += cell;
    row_is_new_ = false;
  }
  void add(std::string_view name, const TrialMetrics& metrics, const std::string& key) {
    const auto found = metrics.find(key);
    add(name,
        found == metrics.end() || std::isnan(found->second) ? "" : fmt::to_string(found->second));
  }
  void add_point(const SweepRow& row, const SweepResult& result) {
    add("run_num", std::to_string(row.run_num));
    for (std::size_t i = 0; i < result.variables.size(); ++i) {
      const SettingValue& value = row.values[i];
      add(result.variables[i].name, value.number() ? value.text() : csv_text(value.text()));
    }
  }
  void end_row() {
    body_ += '\n';
    row_is_new_ = true;
    ++rows_;
  }
  std::string text() const { return header_ + '\n' + body_; }

 private:
  std::string header_, body_;
  std::int64_t rows_ = 0;
  bool row_is_new_ = true;
};

void add_trial(Table& table, const SweepRow& row, const SweepResult& result) {
  table.add_point(row, result);
  for (const std::string& name : result.metric_names) {
    if (name != "running_time") table.add(name, row.metrics, name);
    if (result.repeats > 1) table.add(name + "_std", row.spread, name);
  }
  if (result.repeats > 1) table.add("repeats", std::to_string(row.runs.size()));
  if (result.halving) {
    table.add("stop_after", row.stop_after_epochs > 0 ? fmt::to_string(row.stop_after_epochs) : "");
  }
  table.add("running_time", fmt::to_string(row.running_time));
  table.add("status", to_string(row.status));
  table.end_row();
}

void add_run(Table& table, const TrialRun& run, const SweepRow& row, const SweepResult& result) {
  table.add_point(row, result);
  if (std::ranges::count(result.variables, "seed", &AnySetting::name) == 0) {
    table.add("seed", std::to_string(run.seed));
  }
  for (const std::string& name : result.metric_names) {
    if (name != "running_time") table.add(name, run.metrics, name);
  }
  table.add("running_time", fmt::to_string(run.running_time));
  table.add("status", to_string(run.status));
  table.add("reason", csv_text(run.reason));
  table.add("folder", run_folder("", row.run_num, run.seed).string());
  table.end_row();
}

}  // namespace

SweepResult summarize(const State& state, const Schedule& round,
                      const std::filesystem::path& folder) {
  const Definition& definition = state.definition;
  SweepResult result{.folder = folder,
                     .variables = definition.variables,
                     .constants = definition.constants,
                     .objective = definition.objective,
                     .maximize = definition.maximize,
                     .metric_names = {definition.objective},
                     .repeats = definition.repeats,
                     .halving = definition.halving.has_value()};
  std::set<std::string> names;
  for (std::int64_t index = 0; index < std::ssize(state.trials); ++index) {
    SweepRow row = row_of(index + 1, state, round.pruned[index], folder);
    for (const TrialRun& run : row.runs) {
      for (const auto& [name, value] : run.metrics) {
        if (!std::isnan(value) && name != definition.objective) names.insert(name);
      }
    }
    if (!row.runs.empty()) result.rows.push_back(std::move(row));
  }
  result.metric_names.insert(result.metric_names.end(), names.begin(), names.end());
  std::ranges::sort(result.rows, {}, [&](const SweepRow& row) { return rank_of(row, result); });
  if (const SweepRow* best = result.best(); best && best->metrics.contains(test_twin(definition))) {
    result.test_metric = test_twin(definition);
  }
  return result;
}

void write_tables(const SweepResult& result) {
  if (result.rows.empty()) {  // as after all runs are set to be tried again
    for (const char* name : {"results.csv", "runs.csv"})
      std::filesystem::remove(result.folder / name);
    return;
  }
  std::map<std::int64_t, const SweepRow*> by_number;
  for (const SweepRow& row : result.rows) by_number[row.run_num] = &row;
  Table trials;
  Table runs;
  for (const auto& [number, row] : by_number) {
    add_trial(trials, *row, result);
    for (const TrialRun& run : row->runs) add_run(runs, run, *row, result);
  }
  write_file(result.folder / "results.csv", trials.text());
  write_file(result.folder / "runs.csv", runs.text());
}

}  // namespace reel::sweeps

std::optional<std::filesystem::path> reel::best_run_in(const std::filesystem::path& folder) {
  if (!std::filesystem::is_directory(folder / "journal")) return {};
  const sweeps::Journal journal(folder / "journal", /*worker=*/"");
  const sweeps::State& state = journal.state();
  if (state.is_defined()) {
    const SweepResult result = summarize(state, schedule(state, /*all_chosen=*/false), folder);
    if (const SweepRow* best = result.best()) return best->runs.front().folder;
  }
  fail("{}: no run of this sweep has succeeded", folder.string());
}
