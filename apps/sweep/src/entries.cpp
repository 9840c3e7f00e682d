#include "entries.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "reel/io/json.h"

namespace reel::sweeps {
namespace {

using Json = nlohmann::json;
using Values = std::vector<SettingValue>;

// JSON's numbers have no NaN or infinity, so those are strings.
Json number_to_json(double number) {
  return std::isfinite(number) ? Json(number) : Json(fmt::to_string(number));
}

double number_from_json(const Json& json) {
  if (json == "nan" || json == "-nan") return NAN;
  return json.is_string() ? SettingValue(json.get<std::string>()).as<double>() : json.get<double>();
}

Json values_to_json(const Values& values) {
  Json texts = Json::array();
  for (const SettingValue& value : values) texts.push_back(value.text());
  return texts;
}

Values values_from_json(const Json& json) {
  const auto texts = json.get<std::vector<std::string>>();
  return {texts.begin(), texts.end()};
}

Json setting_to_json(const AnySetting& setting) {
  const std::string& name = setting.name;
  if (setting.value) return {{"name", name}, {"value", setting.value->text()}};
  if (!setting.range) return {{"name", name}, {"values", values_to_json(setting.values)}};
  const auto [low, high, log, integer] = *setting.range;
  return {{"name", name}, {"low", low}, {"high", high}, {"log", log}, {"integer", integer}};
}

AnySetting setting_from_json(const Json& json) {
  AnySetting setting{.name = json.at("name")};
  if (json.contains("value")) {
    setting.value = json["value"].get<std::string>();
  } else if (json.contains("values")) {
    setting.values = values_from_json(json["values"]);
  } else {
    setting.range = {json.at("low"), json.at("high"), json.at("log"), json.at("integer")};
  }
  return setting;
}

template <class Enum, class Name>
Enum enum_from_json(const Json& json, Enum last, Name name) {
  for (int i = 0; i <= static_cast<int>(last); ++i) {
    if (name(static_cast<Enum>(i)) == json.get<std::string>()) return static_cast<Enum>(i);
  }
  fail("{} is not known", json.dump());
}

// It gets the checks that a user's settings get.
Definition definition_from_json(const Json& json) {
  if (!json.contains("version")) fail("it has no version");
  if (!json.at("seed").is_number_unsigned()) fail("its seed is no whole number from 0");
  SweepOptions options{.search = enum_from_json(json.at("search"), Search::tpe, name_of),
                       .repeats = whole_number(json.at("repeats")),
                       .seed = json.at("seed")};
  (json.at("maximize").get<bool>() ? options.maximize : options.minimize) = json.at("objective");
  if (json.contains("halving")) {
    const Json& halving = json["halving"];
    options.halving = {halving.at("min_epochs"), halving.at("max_epochs"),
                       whole_number(halving.at("factor"))};
  }
  std::vector<AnySetting> settings;
  for (const Json& each : json.at("settings").get_ref<const Json::array_t&>()) {
    settings.push_back(setting_from_json(each));
  }
  Definition definition = define(
      settings, {json.at("command").get<std::vector<std::string>>(), json.at("append")}, options);
  definition.version = whole_number(json["version"]);
  definition.validates = definition.version > 1 && json.at("validates").get<bool>();
  return definition;
}

Json entry_about(const char* event, const Task& task) {
  return {{"event", event},
          {"run_num", task.run_num},
          {"repeat", task.repeat},
          {"stop_after", number_to_json(task.stop)}};
}

Task task_in(const Json& entry, const State& state) {
  const Task task{whole_number(entry.at("run_num")), whole_number(entry.at("repeat")),
                  number_from_json(entry.at("stop_after"))};
  const Definition& definition = state.definition;
  const bool exists = task.run_num >= 1 && task.run_num <= std::ssize(state.trials) &&
                      task.repeat >= 0 && task.repeat < definition.repeats &&
                      task.stop >= definition.first_stop() && task.stop <= definition.last_stop();
  if (!exists) {
    fail("the sweep has no trial {} with repeat {} and a stop after {}", task.run_num, task.repeat,
         task.stop);
  }
  return task;
}

RunState& run_of(State& state, const Task& task) {
  return state.trials[task.run_num - 1].runs[task.repeat];
}

void check_runs(std::int64_t trials, std::int64_t repeats) {
  if (trials * repeats <= most_runs) return;
  fail("it would take {} runs, and the most is {}", trials * repeats, most_runs);
}

bool can_have(const AnySetting& variable, const SettingValue& value) {
  if (!variable.range) return std::ranges::count(variable.values, value) > 0;
  const double number = value.number().value_or(NAN);
  return number >= variable.range->low && number <= variable.range->high &&
         (!variable.range->integer || number == std::floor(number));
}

void apply_define(State& state, const Json& entry) {
  Definition definition = definition_from_json(entry);
  if (state.is_defined()) {
    const bool same_order = std::ranges::equal(state.definition.variables, definition.variables, {},
                                               &AnySetting::name, &AnySetting::name);
    if (!same_order || definition.version != state.definition.version ||
        !conflicts(state.definition, definition).empty()) {
      fail("it does not extend the sweep's earlier definition");
    }
  }
  check_runs(std::ssize(state.trials), definition.repeats);
  state.definition = std::move(definition);
  for (TrialState& trial : state.trials) trial.runs.resize(state.definition.repeats);
}

void add_trial(State& state, std::int64_t run_num, Values values) {
  if (run_num != std::ssize(state.trials) + 1) fail("trial {} is not the next new one", run_num);
  if (!std::ranges::equal(state.definition.variables, values, can_have)) {
    fail("its values do not fit the sweep's variables");
  }
  check_runs(run_num, state.definition.repeats);
  state.trials.push_back({std::move(values), std::vector<RunState>(state.definition.repeats)});
}

void apply_start(State& state, const Json& entry) {
  // It names a file in workers/, which is opened, and removed once its worker is dead.
  const std::string worker = entry.at("worker");
  if (worker.empty() || worker.starts_with('.') || worker.find('/') != std::string::npos) {
    fail("'{:.60}' cannot name a worker", worker);
  }
  if (entry.contains("values")) {
    add_trial(state, whole_number(entry.at("run_num")), values_from_json(entry["values"]));
  }
  run_of(state, task_in(entry, state)).worker = worker;
}

void apply_finish(State& state, const Json& entry) {
  Outcome outcome{.status = enum_from_json(entry.at("status"), TrialStatus::timeout,
                                           [](TrialStatus status) { return to_string(status); }),
                  .reason = entry.at("reason"),
                  .seconds = entry.at("seconds")};
  if (outcome.seconds < 0 || outcome.seconds > 1e12) fail("it took {} seconds", outcome.seconds);
  for (const auto& [name, value] : entry.at("metrics").get_ref<const Json::object_t&>()) {
    outcome.metrics[name] = number_from_json(value);
  }
  const Task task = task_in(entry, state);
  state.inputs.merge(entry.value("inputs", Digests()));
  RunState& run = run_of(state, task);
  if (!run.rounds.empty()) outcome.seconds += run.rounds.rbegin()->second.seconds;
  run.rounds[task.stop] = std::move(outcome);
  run.worker.clear();
  ++state.finished;
}

void apply_retry(State& state) {
  const auto went_wrong = [&](const auto& round) {
    const auto& [status, reason, metrics, seconds, inputs] = round.second;
    const std::string& objective = state.definition.objective;
    if (status == TrialStatus::ok)
      return objective != "running_time" && !metrics.contains(objective);
    return status != TrialStatus::diverged;
  };
  for (TrialState& trial : state.trials) {
    for (RunState& run : trial.runs) std::erase_if(run.rounds, went_wrong);
  }
}

}  // namespace

std::string define_entry(const Definition& definition) {
  Json entry{{"event", "define"},
             {"version", definition.version},
             {"command", definition.command.words},
             {"append", definition.command.append},
             {"objective", definition.objective},
             {"maximize", definition.maximize},
             {"search", name_of(definition.search)},
             {"seed", definition.seed},
             {"repeats", definition.repeats},
             {"settings", Json::array()}};
  if (definition.version > 1) entry["validates"] = definition.validates;
  for (const auto* settings : {&definition.variables, &definition.constants}) {
    for (const AnySetting& each : *settings) entry["settings"].push_back(setting_to_json(each));
  }
  if (const auto& halving = definition.halving) {
    entry["halving"] = {{"min_epochs", halving->min_epochs},
                        {"max_epochs", halving->max_epochs},
                        {"factor", halving->factor}};
  }
  try {
    return entry.dump();
  } catch (const Json::type_error&) {
    fail("sweep: a name, a value or a word of the command is not UTF-8");
  }
}

std::string start_entry(const Task& task, const std::string& worker, const Values* values) {
  Json entry = entry_about("start", task);
  entry["worker"] = worker;
  if (values != nullptr) entry["values"] = values_to_json(*values);
  return entry.dump();
}

std::string finish_entry(const Task& task, const Outcome& outcome) {
  Json entry = entry_about("finish", task);
  entry["status"] = to_string(outcome.status);
  entry["reason"] = outcome.reason;
  entry["seconds"] = outcome.seconds;
  if (!outcome.inputs.empty()) entry["inputs"] = outcome.inputs;
  entry["metrics"] = Json::object();
  for (const auto& [name, value] : outcome.metrics) entry["metrics"][name] = number_to_json(value);
  return entry.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string retry_entry() { return R"({"event":"retry"})"; }

void apply_entry(State& state, std::string_view entry, std::string_view what) {
  read_json(entry, what, [&](const Json& json) {
    // Any entry of a newer reel may say so, whatever else it holds.
    if (json.contains("version")) {
      expect_version("the sweep", whole_number(json["version"]), journal_version);
    }
    const std::string event = json.at("event");
    if (event == "define") return apply_define(state, json);
    if (!state.is_defined()) fail("it comes before the sweep's definition");
    if (event == "start") return apply_start(state, json);
    if (event == "finish") return apply_finish(state, json);
    if (event != "retry") fail("the event '{}' is not known", event);
    apply_retry(state);
  });
}

}  // namespace reel::sweeps
