#include "schedule.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "sampler.h"

namespace reel::sweeps {
namespace {

bool has_failed(const TrialState& trial, const Definition& definition) {
  const auto is_bad = [&](const auto& round) {
    return round.second.status != TrialStatus::ok ||
           !std::isfinite(objective_of(round.second, definition).value_or(NAN));
  };
  return std::ranges::any_of(
      trial.runs, [&](const RunState& run) { return std::ranges::any_of(run.rounds, is_bad); });
}

// The mean over the seeds, signed so that lower is better; nothing while one is unfinished. After
// a sweep has grown, a run may be past a round that it never had, and its next result stands in.
std::optional<double> loss_at(double stop, const TrialState& trial, const Definition& definition) {
  double mean = 0;
  for (const RunState& run : trial.runs) {
    const auto round = run.rounds.lower_bound(stop);
    if (round == run.rounds.end()) return std::nullopt;
    mean += objective_of(round->second, definition).value_or(NAN) /
            static_cast<double>(trial.runs.size());
  }
  return definition.maximize ? -mean : mean;
}

// Keeps the best `quota` of the cohort. A trial that fails in a later round drops out here too, so
// the next best gets its place.
void promote(std::vector<std::int64_t>& cohort, std::int64_t quota, const State& state,
             Schedule& round) {
  std::vector<std::pair<double, std::int64_t>> ranking;
  for (const std::int64_t index : cohort) {
    const TrialState& trial = state.trials[index];
    if (has_failed(trial, state.definition)) continue;
    ranking.emplace_back(loss_at(round.stop, trial, state.definition).value_or(INFINITY), index);
  }
  std::ranges::sort(ranking);
  cohort.clear();
  for (const auto& [loss, index] : ranking) {
    if (std::ssize(cohort) < quota) {
      cohort.push_back(index);
    } else {
      round.pruned[index] = true;
    }
  }
}

Observation observe(const TrialState& trial, const Definition& definition) {
  Observation observation;
  for (std::size_t i = 0; i < trial.values.size(); ++i) {
    const std::vector<SettingValue>& listed = definition.variables[i].values;
    const auto index = std::ranges::find(listed, trial.values[i]) - listed.begin();
    observation.point.push_back(listed.empty() ? trial.values[i].as<double>()
                                               : static_cast<double>(index));
  }
  if (has_failed(trial, definition)) {
    observation.state = Observation::State::failed;
  } else if (const auto loss = loss_at(definition.first_stop(), trial, definition)) {
    observation.state = Observation::State::scored;
    observation.loss = *loss;
  }
  return observation;
}

}  // namespace

Outcome failure(std::string_view message, double seconds) {
  constexpr std::size_t longest = 400;
  const std::size_t divergence = message.find(divergence_message);
  const bool diverged = divergence != std::string_view::npos;
  std::string reason(message.substr(diverged ? divergence : 0));
  std::ranges::replace_if(reason, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  if (reason.size() > longest) {
    std::size_t end = longest;
    while (end > 0 && (reason[end] & 0xC0) == 0x80) --end;  // not inside a character
    reason.replace(end, std::string::npos, "...");
  }
  return {diverged ? TrialStatus::diverged : TrialStatus::failed, reason, {}, seconds};
}

std::optional<double> objective_of(const Outcome& outcome, const Definition& definition) {
  if (definition.objective == "running_time") return outcome.seconds;
  const auto found = outcome.metrics.find(definition.objective);
  return found == outcome.metrics.end() ? std::nullopt : std::optional(found->second);
}

Outcome judged(Outcome outcome, const Definition& definition) {
  if (outcome.status != TrialStatus::ok) return outcome;
  const std::optional<double> objective = objective_of(outcome, definition);
  if (!objective) {
    std::string names;
    const std::string kin = definition.objective.substr(0, definition.objective.find('_'));
    for (const bool is_kin : {true, false}) {  // the list may be cut
      for (const auto& metric : outcome.metrics) {
        if (metric.first.starts_with(kin) == is_kin)
          names += (names.empty() ? "" : ", ") + metric.first;
      }
    }
    const char* nothing = definition.command.words.empty()
                              ? "it returned no metrics"
                              : "it printed no JSON object with numbers";
    outcome.status = TrialStatus::failed;
    outcome.reason = names.empty() ? nothing
                                   : fmt::format("no metric is named '{}'; there are {:.400}",
                                                 definition.objective, names);
  } else if (!std::isfinite(*objective)) {
    outcome.status = TrialStatus::diverged;
    outcome.reason = definition.objective + " is not a finite number";
  }
  return outcome;
}

Schedule schedule(const State& state, bool all_chosen) {
  const Definition& definition = state.definition;
  Schedule round{.stop = definition.first_stop(), .pruned = std::vector<bool>(state.trials.size())};
  std::vector<std::int64_t> cohort(state.trials.size());
  std::iota(cohort.begin(), cohort.end(), 0);
  for (std::int64_t quota = std::ssize(cohort);;) {
    round.trials = std::ssize(cohort);
    for (const std::int64_t index : cohort) {
      for (std::int64_t repeat = 0; repeat < definition.repeats; ++repeat) {
        const auto& done = state.trials[index].runs[repeat].rounds;
        if (done.lower_bound(round.stop) != done.end()) continue;
        round.open.push_back({index + 1, repeat, round.stop});
      }
    }
    const double last = definition.last_stop();
    if (!definition.halving || round.stop == last || !round.open.empty() || !all_chosen)
      return round;

    const std::int64_t factor = definition.halving->factor;
    quota = (quota - 1) / factor + 1;
    promote(cohort, quota, state, round);
    // Twelve digits, so that 0.1 * 3 is 0.3.
    const auto next =
        SettingValue(fmt::format("{:.12g}", round.stop * static_cast<double>(factor))).as<double>();
    round.stop = quota <= 1 ? last : std::min(next, last);
  }
}

std::optional<std::vector<SettingValue>> choose_point(const State& state) {
  const Definition& definition = state.definition;
  std::vector<Observation> history;
  history.reserve(state.trials.size());
  for (const TrialState& trial : state.trials) history.push_back(observe(trial, definition));
  const auto point = next_point(definition.search, definition.variables, history, definition.seed);
  if (!point) return std::nullopt;

  std::vector<SettingValue> values;
  for (std::size_t i = 0; i < point->size(); ++i) {
    const AnySetting& variable = definition.variables[i];
    const double x = (*point)[i];
    if (!variable.range) {
      values.push_back(variable.values.at(static_cast<std::size_t>(x)));
    } else if (variable.range->integer) {
      values.emplace_back(std::llround(x));
    } else {
      values.emplace_back(x);
    }
  }
  return values;
}

}  // namespace reel::sweeps
