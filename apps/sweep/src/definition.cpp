#include "definition.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reel/core/fail.h"
#include "reel/io/shell.h"
#include "reel/train/validation_options.h"

#include "words.h"

namespace reel::sweeps {
namespace {

constexpr int most_jobs = 1024;
constexpr std::size_t most_settings = 1000;
constexpr std::size_t most_values = 10'000;
constexpr std::string_view test_prefix = "test_", validation_prefix = "validation_";

template <class Items, class T>
bool contains(const Items& items, const T& item) {
  return std::ranges::find(items, item) != items.end();
}

bool can_vary(const AnySetting& setting) { return !setting.values.empty() || setting.range; }

void check_range(const std::string& name, const SettingRange& range) {
  const auto [low, high, log, integer] = range;
  if (!std::isfinite(high - low) || low >= high) {
    fail("{}: a range must rise between finite ends, got {} to {}", name, low, high);
  }
  if (log && low <= 0) fail("{}: a log range must be positive, got {} to {}", name, low, high);
  const auto is_whole = [](double x) { return x == std::floor(x) && std::abs(x) <= 1e15; };
  if (integer && !(is_whole(low) && is_whole(high))) {
    fail("{}: a range of integers needs whole ends up to 1e15, got {} to {}", name, low, high);
  }
}

void check_setting(const AnySetting& setting) {
  const std::string& name = setting.name;
  if (name.empty() || name.starts_with('-') || name.find_first_of("{}=\r\n") != std::string::npos) {
    fail("'{}' cannot name a setting; give a name such as batch-size, with no hyphen in front",
         name);
  }
  if (name == "run_num" || name == "running_time" || name == "status") {
    fail("'{}' cannot name a setting, since results.csv has such a column", name);
  }
  if (setting.range && !setting.values.empty()) fail("{}: give values or a range, not both", name);
  if (setting.range) check_range(name, *setting.range);
  if (setting.values.size() > most_values) {
    fail("{}: at most {} values can be listed, got {}", name, most_values, setting.values.size());
  }
}

void check_options(const SweepOptions& options) {
  if (options.minimize.empty() == options.maximize.empty()) {
    fail("sweep: name one metric, to minimize or to maximize");
  }
  const auto check = [](const char* name, double value, double least, double most) {
    if (value >= least && value <= most) return;
    fail("sweep: {} must be from {} to {}, got {}", name, least, most, value);
  };
  check("trials", static_cast<double>(options.trials), 0, most_runs);
  check("repeats", static_cast<double>(options.repeats), 1, most_runs);
  check("jobs", options.jobs, 1, most_jobs);
  check("the time limit", options.time_limit_seconds, 0, INFINITY);
  check("a trial's time limit", options.trial_time_limit_seconds, 0, INFINITY);
}

void add_setting(Definition& definition, const AnySetting& setting, const SweepOptions& options) {
  check_setting(setting);
  if (definition.find(setting.name) != nullptr) fail("{}: it is declared twice", setting.name);
  if (options.dev && setting.dev) {
    definition.constants.push_back({setting.name, setting.dev});
  } else if (can_vary(setting) && (options.vary.empty() || contains(options.vary, setting.name))) {
    AnySetting variable{.name = setting.name, .range = setting.range};
    for (const SettingValue& value : setting.values) {
      if (!contains(variable.values, value)) variable.values.push_back(value);
    }
    definition.variables.push_back(std::move(variable));
  } else if (setting.value) {
    definition.constants.push_back({setting.name, setting.value});
  } else if (definition.command.words.empty()) {  // a command has defaults of its own
    fail("{}: it is not varied, so it needs a default value", setting.name);
  }
}

Search settle_search(const Definition& definition, Search asked) {
  const auto ranged = std::ranges::find_if(
      definition.variables, [](const AnySetting& variable) { return variable.range.has_value(); });
  if (ranged == definition.variables.end())
    return asked == Search::automatic ? Search::grid : asked;
  if (asked == Search::grid) {
    fail("{}: a grid needs listed values, not a range; list some, or search by random or tpe",
         ranged->name);
  }
  return asked == Search::automatic ? Search::random : asked;
}

// 0 if the sweep does not tell, or varies them.
double epochs_of(const Definition& definition) {
  if (const AnySetting* epochs = definition.find("epochs")) {
    return epochs->value ? epochs->value->number().value_or(0) : 0;
  }
  std::string text;
  const std::vector<std::string>& words = definition.command.words;
  for (std::size_t i = 1; i < words.size(); ++i) {
    if (words[i - 1] == "--epochs") text = words[i];
    if (words[i].starts_with("--epochs=")) text = words[i].substr(words[i].find('=') + 1);
  }
  return SettingValue(text).number().value_or(0);
}

HalvingOptions settle_halving(const Definition& definition, HalvingOptions halving) {
  if (halving.max_epochs == 0) halving.max_epochs = epochs_of(definition);
  if (halving.factor < 2) fail("halving: the factor must be 2 or more, got {}", halving.factor);
  const bool is_open = halving.max_epochs == 0;
  if (!std::isfinite(halving.min_epochs + halving.max_epochs) || halving.min_epochs <= 0 ||
      (!is_open && halving.min_epochs >= halving.max_epochs)) {
    fail("halving: the first round's epochs must be above 0 and below the last's, got {} and {}",
         halving.min_epochs, is_open ? no_stop : halving.max_epochs);
  }
  return halving;
}

std::string describe(const AnySetting* setting) {
  if (setting == nullptr) return "not set";
  if (setting->value) return setting->value->text();
  if (const auto& range = setting->range) {
    return fmt::format("the range {}:{}{}{}", range->low, range->high, range->log ? ":log" : "",
                       range->integer ? ":int" : "");
  }
  std::vector<std::string> texts;
  texts.reserve(setting->values.size());
  for (const SettingValue& value : setting->values) texts.push_back(value.text());
  return fmt::format("one of {:.200}", fmt::to_string(fmt::join(texts, ", ")));
}

bool extends(const AnySetting* wanted, const AnySetting* stored) {
  return wanted != nullptr && stored != nullptr && wanted->value == stored->value &&
         wanted->range == stored->range &&
         std::ranges::all_of(stored->values,
                             [&](const auto& value) { return contains(wanted->values, value); });
}

// What must stay the same, besides the settings.
std::map<std::string, std::string> fixed_parts(const Definition& definition, bool with_objective) {
  const auto& [words, append] = definition.command;
  std::map<std::string, std::string> parts{
      {"the command", words.empty() ? "a C++ function" : '`' + shell_line(words) + '`'},
      {"appending of flags", append ? "on" : "off"},
      {"the search", std::string(name_of(definition.search))},
      {"the seed", std::to_string(definition.seed)},
      {"halving", "off"}};
  if (definition.halving) {
    parts["halving"] = fmt::format("by {} from {} to {} epochs", definition.halving->factor,
                                   definition.first_stop(), definition.last_stop());
  }
  if (with_objective) {
    parts["the objective"] =
        (definition.maximize ? "the most " : "the least ") + definition.objective;
  }
  return parts;
}

// reel-chess measures these on its test games.
bool is_bare_test_score(std::string_view name) {
  return name == "precision" || name == "recall" || name == "legal_top_move" ||
         name == "move_accuracy" || name == "value_loss";
}

}  // namespace

const AnySetting* Definition::find(std::string_view name) const {
  for (const auto* settings : {&variables, &constants}) {
    const auto found = std::ranges::find(*settings, name, &AnySetting::name);
    if (found != settings->end()) return &*found;
  }
  return nullptr;
}

double Definition::point_count() const {
  double count = 1;
  for (const AnySetting& variable : variables) {
    const auto& range = variable.range;
    if (range && !range->integer) return INFINITY;
    count *= range ? range->high - range->low + 1 : static_cast<double>(variable.values.size());
  }
  return count;
}

std::vector<AnySetting> Definition::settings_at(const std::vector<SettingValue>& values) const {
  std::vector<AnySetting> settings;
  settings.reserve(values.size() + constants.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    settings.push_back({variables[i].name, values[i]});
  settings.insert(settings.end(), constants.begin(), constants.end());
  return settings;
}

Definition define(const std::vector<AnySetting>& settings, const SweepCommand& command,
                  const SweepOptions& options) {
  check_options(options);
  if (settings.size() > most_settings) {
    fail("sweep: it can have {} settings at most, got {}", most_settings, settings.size());
  }
  Definition definition{.command = command,
                        .objective = options.minimize + options.maximize,
                        .maximize = !options.maximize.empty(),
                        .seed = options.seed,
                        .repeats = options.repeats,
                        .named_objective = options.minimize + options.maximize};
  for (const std::string& name : options.vary) {
    const auto found = std::ranges::find(settings, name, &AnySetting::name);
    if (found == settings.end() || !can_vary(*found)) {
      fail("sweep: cannot vary '{}': no setting of that name has values or a range", name);
    }
  }
  for (const AnySetting& setting : settings) add_setting(definition, setting, options);
  if (std::ranges::count(definition.variables, definition.objective, &AnySetting::name) > 0) {
    fail("sweep: '{}' cannot be both a variable and the metric to rank by", definition.objective);
  }
  definition.search = settle_search(definition, options.search);
  if (options.halving) definition.halving = settle_halving(definition, *options.halving);
  return definition;
}

void rank_on_validation_rows(Definition& definition) {
  std::string& objective = definition.objective;
  const bool is_tested = objective.starts_with(test_prefix) || is_bare_test_score(objective);
  if (is_tested && trains_with_reel(definition.command.words))
    objective = validation_twin(objective);
  definition.validates = objective.starts_with(validation_prefix);
}

Definition under_rules_of(const Definition& stored, Definition wanted) {
  wanted.version = stored.version;
  if (stored.version == 1) wanted.objective = wanted.named_objective;
  if (stored.validates || stored.version == 1) wanted.validates = stored.validates;
  return wanted;
}

std::string test_twin(const Definition& definition) {
  if (!definition.validates || !definition.objective.starts_with(validation_prefix)) return {};
  const std::string score = definition.objective.substr(validation_prefix.size());
  const bool is_bare = is_bare_test_score(score) && trains_with_reel(definition.command.words);
  return is_bare ? score : std::string(test_prefix) + score;
}

std::vector<std::string> conflicts(const Definition& stored, const Definition& wanted) {
  std::vector<std::string> found;
  const auto add = [&](std::string_view what, const auto& there, const auto& here) {
    found.push_back(fmt::format("{} was {} and is now {}", what, there, here));
  };
  const bool steered = stored.search == Search::tpe || stored.halving;
  const auto wanted_parts = fixed_parts(wanted, steered);
  for (const auto& [part, text] : fixed_parts(stored, steered)) {
    if (text != wanted_parts.at(part)) add(part, text, wanted_parts.at(part));
  }
  if (wanted.validates && !stored.validates && trains_with_reel(stored.command.words)) {
    found.push_back("its trials held out no validation rows, for " + wanted.objective);
  }
  if (wanted.repeats < stored.repeats) add("the number of repeats", stored.repeats, wanted.repeats);

  std::vector<std::string> names;
  for (const auto* settings :
       {&stored.variables, &stored.constants, &wanted.variables, &wanted.constants}) {
    for (const AnySetting& setting : *settings) {
      if (!contains(names, setting.name)) names.push_back(setting.name);
    }
  }
  for (const std::string& name : names) {
    if (extends(wanted.find(name), stored.find(name))) continue;
    add(name, describe(stored.find(name)), describe(wanted.find(name)));
  }
  return found;
}

std::string_view name_of(Search search) {
  constexpr std::string_view names[] = {"automatic", "grid", "random", "tpe"};
  return names[static_cast<int>(search)];
}

}  // namespace reel::sweeps
