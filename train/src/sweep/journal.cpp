#include "sweep/journal.h"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <system_error>

#include <fcntl.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include "reel/core/fail.h"
#include "reel/data/atomic_file.h"
#include "reel/data/input_file.h"

namespace reel::sweeps {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr int version = 1;

// JSON's numbers have no NaN or infinity, so those are strings.
Json number_to_json(double number) {
  return std::isfinite(number) ? Json(number) : Json(fmt::to_string(number));
}

double number_from_json(const Json& json) {
  return json.is_string() ? std::stod(json.get<std::string>()) : json.get<double>();
}

Json values_to_json(const std::vector<SettingValue>& values) {
  Json texts = Json::array();
  for (const SettingValue& value : values) texts.push_back(value.text());
  return texts;
}

std::vector<SettingValue> values_from_json(const Json& json) {
  const auto texts = json.get<std::vector<std::string>>();
  return {texts.begin(), texts.end()};
}

Json setting_to_json(const AnySetting& setting) {
  if (setting.value) return {{"value", setting.value->text()}};
  if (!setting.range) return {{"values", values_to_json(setting.values)}};
  const auto [low, high, log, integer] = *setting.range;
  return {{"low", low}, {"high", high}, {"log", log}, {"integer", integer}};
}

AnySetting setting_from_json(const std::string& name, const Json& json) {
  if (json.contains("value")) return {name, json["value"].get<std::string>()};
  if (json.contains("values")) return {.name = name, .values = values_from_json(json["values"])};
  return {
      .name = name,
      .range = SettingRange{json.at("low"), json.at("high"), json.at("log"), json.at("integer")}};
}

template <class Enum, class Name>
Enum enum_from_json(const Json& json, Enum last, Name name) {
  for (int i = 0; i <= static_cast<int>(last); ++i) {
    if (name(static_cast<Enum>(i)) == json.get<std::string>()) return static_cast<Enum>(i);
  }
  fail("{} is not known", json.dump());
}

Definition definition_from_json(const Json& json) {
  Definition definition{
      .command = {json.at("command").get<std::vector<std::string>>(), json.at("append")},
      .objective = json.at("objective"),
      .maximize = json.at("maximize"),
      .search = enum_from_json(json.at("search"), Search::tpe, name_of),
      .seed = json.at("seed"),
      .repeats = json.at("repeats")};
  if (definition.repeats < 1 || definition.repeats > most_runs) fail("its repeats are impossible");
  for (const auto& [name, entry] : json.at("settings").items()) {
    const AnySetting setting = setting_from_json(name, entry);
    (setting.value ? definition.constants : definition.variables).push_back(setting);
  }
  if (json.contains("halving")) {
    const Json& halving = json["halving"];
    definition.halving = {halving.at("min_epochs"), halving.at("max_epochs"), halving.at("factor")};
  }
  return definition;
}

Json entry_about(const char* event, const Task& task) {
  return {{"event", event},
          {"run_num", task.run_num},
          {"repeat", task.repeat},
          {"stop_after", number_to_json(task.stop)}};
}

RunState& run_of(State& state, const Json& entry) {
  return state.trials.at(entry.at("run_num").get<std::size_t>() - 1).runs.at(entry.at("repeat"));
}

void apply_start(State& state, const Json& entry) {
  if (entry.contains("values")) {
    TrialState trial{values_from_json(entry["values"]),
                     std::vector<RunState>(state.definition.repeats)};
    if (trial.values.size() != state.definition.variables.size()) fail("its values do not fit");
    state.trials.push_back(std::move(trial));
  }
  run_of(state, entry).worker = entry.at("worker");
}

void apply_finish(State& state, const Json& entry) {
  Outcome outcome{.status = enum_from_json(entry.at("status"), TrialStatus::timeout,
                                           [](TrialStatus status) { return to_string(status); }),
                  .reason = entry.at("reason"),
                  .seconds = entry.at("seconds")};
  for (const auto& [name, value] : entry.at("metrics").items()) {
    outcome.metrics[name] = number_from_json(value);
  }
  RunState& run = run_of(state, entry);
  if (!run.rounds.empty()) outcome.seconds += run.rounds.rbegin()->second.seconds;
  run.rounds[number_from_json(entry.at("stop_after"))] = std::move(outcome);
  run.worker.clear();
  ++state.finished;
}

void apply_retry(State& state) {
  const auto went_wrong = [&](const auto& round) {
    const auto& [status, reason, metrics, seconds] = round.second;
    const std::string& objective = state.definition.objective;
    if (status == TrialStatus::ok)
      return objective != "running_time" && !metrics.contains(objective);
    return status != TrialStatus::diverged;
  };
  for (TrialState& trial : state.trials) {
    for (RunState& run : trial.runs) std::erase_if(run.rounds, went_wrong);
  }
}

void apply_entry(State& state, const Json& entry) {
  const std::string event = entry.at("event");
  if (event == "start") return apply_start(state, entry);
  if (event == "finish") return apply_finish(state, entry);
  if (event == "retry") return apply_retry(state);
  if (event != "define") fail("the event '{}' is not known", event);
  state.definition = definition_from_json(entry);
  for (TrialState& trial : state.trials) trial.runs.resize(state.definition.repeats);
}

// Gives a whole file a name that nothing has yet. False if something has.
bool publish(const fs::path& file, const fs::path& name) {
  if (::renameat2(AT_FDCWD, file.c_str(), AT_FDCWD, name.c_str(), RENAME_NOREPLACE) == 0)
    return true;
  std::error_code error(errno, std::generic_category());
  if (error != std::errc::file_exists) {  // NFS has no such rename
    fs::create_hard_link(file, name, error);
    // If the server's reply is lost, the second attempt fails although the first made the link.
    if (fs::hard_link_count(file) == 2) error.clear();
  }
  fs::remove(file);
  if (error && error != std::errc::file_exists) {
    fail("cannot write {}: {}", name.string(), error.message());
  }
  return !error;
}

}  // namespace

std::string to_entry(const Definition& definition) {
  Json entry{{"event", "define"},
             {"version", version},
             {"command", definition.command.words},
             {"append", definition.command.append},
             {"objective", definition.objective},
             {"maximize", definition.maximize},
             {"search", name_of(definition.search)},
             {"seed", definition.seed},
             {"repeats", definition.repeats},
             {"settings", Json::object()}};
  for (const auto* settings : {&definition.variables, &definition.constants}) {
    for (const AnySetting& each : *settings) entry["settings"][each.name] = setting_to_json(each);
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

Journal::Journal(fs::path folder, std::string worker)
    : folder_(std::move(folder)), worker_(std::move(worker)) {
  const auto is_entry = [](const fs::path& file) { return file.extension() == ".json"; };
  const auto listed = std::ranges::count_if(fs::directory_iterator(folder_), is_entry);
  refresh();
  if (size_ < listed) {
    fail("{} is missing; restore it, or remove the later entries, whose runs are then done again",
         path_of(size_ + 1).string());
  }
}

fs::path Journal::path_of(std::int64_t number) const {
  return folder_ / fmt::format("{:06}.json", number);
}

bool Journal::refresh() {
  const std::int64_t before = size_;
  for (; fs::exists(path_of(size_ + 1)); ++size_) {
    const InputFile file(path_of(size_ + 1));
    const Json entry = Json::parse(file.handle(), nullptr, false);
    if (entry.contains("version") && entry["version"] > version) {
      fail("{}: the sweep has format version {}, but this reel reads version {}; update reel",
           file.name(), entry["version"].dump(), version);
    }
    try {
      if (!entry.is_object()) fail("it is not a JSON object");
      apply_entry(state_, entry);
    } catch (const std::exception& error) {
      fail("{} is damaged ({:.200}); restore it, or remove it and the later entries", file.name(),
           error.what());
    }
  }
  return size_ > before;
}

bool Journal::add(const std::string& entry) {
  const fs::path draft = folder_ / fmt::format(".{}.draft", worker_);
  write_file(draft, entry + '\n');
  const bool added = publish(draft, path_of(size_ + 1));
  if (added) {
    apply_entry(state_, Json::parse(entry));
    ++size_;
  }
  refresh();
  return added;
}

bool Journal::define(const Definition& definition) { return add(to_entry(definition)); }

bool Journal::start(const Task& task, const std::vector<SettingValue>& values) {
  Json entry = entry_about("start", task);
  entry["worker"] = worker_;
  if (task.run_num > std::ssize(state_.trials)) entry["values"] = values_to_json(values);
  return add(entry.dump());
}

bool Journal::finish(const Task& task, const Outcome& outcome) {
  Json entry = entry_about("finish", task);
  entry["status"] = to_string(outcome.status);
  entry["reason"] = outcome.reason;
  entry["seconds"] = outcome.seconds;
  entry["metrics"] = Json::object();
  for (const auto& [name, value] : outcome.metrics) entry["metrics"][name] = number_to_json(value);
  return add(entry.dump(-1, ' ', false, Json::error_handler_t::replace));
}

bool Journal::retry() { return add(R"({"event":"retry"})"); }

}  // namespace reel::sweeps
