#include "reel/report/history.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <span>

#include <fmt/format.h>

#include "reel/core/fail.h"
#include "reel/core/parse_number.h"
#include "reel/io/json.h"
#include "reel/io/text.h"

namespace reel {
namespace {

using Json = nlohmann::json;

constexpr int version = 1;
constexpr std::size_t most_series = 10'000;
constexpr std::int64_t most_steps = std::int64_t{1} << 62;  // leaves room to count on

// Values are strings, since JSON's numbers have no NaN or infinity.
double parse_value(const std::string& text) {
  if (const auto value = parse_number<double>(text)) return *value;
  fail("'{:.40}' is no number", text);
}

std::int64_t step_from(const Json& json) {
  const std::int64_t step = whole_number(json);
  if (step > most_steps) fail("{} is too large for a step", step);
  return step;
}

History::Series& series_named(History& history, std::string_view name) {
  if (name.empty() || name == "step") fail("Observer: '{}' cannot name a value", name);
  const auto found = std::ranges::find(history.series, name, &History::Series::name);
  if (found != history.series.end()) return *found;
  if (history.series.size() == most_series) {
    fail("Observer: '{:.60}' is past the limit of {} names", name, most_series);
  }
  return history.series.emplace_back(History::Series{std::string(name), {}});
}

void append(History::Series& series, Observer::Point point) {
  if (!series.points.empty() && point.step <= series.points.back().step) {
    fail("Observer: the steps of '{}' must rise, but {} came after {}", series.name, point.step,
         series.points.back().step);
  }
  series.points.push_back(point);
}

void add_json(History& history, const Json& json) {
  expect_version("Observer: the history", whole_number(json.at("version")), version);
  if (json.contains("weights_step")) history.last_weights_step = step_from(json["weights_step"]);
  std::set<std::string> names;
  for (const Json& stored : json.at("series")) {
    const auto& steps = stored.at("steps").get_ref<const Json::array_t&>();
    const auto& values = stored.at("values").get_ref<const Json::array_t&>();
    if (steps.empty() || steps.size() != values.size()) {
      fail("a series has {} steps and {} values", steps.size(), values.size());
    }
    const auto name = stored.at("name").get<std::string>();
    if (!names.insert(name).second) fail("it has the series {} twice", quote(name));
    History::Series& series = series_named(history, name);
    for (std::size_t i = 0; i < steps.size(); ++i) {
      append(series, {step_from(steps[i]), parse_value(values[i].get<std::string>())});
    }
  }
}

}  // namespace

const History::Series* History::find(std::string_view name) const {
  const auto found = std::ranges::find(series, name, &Series::name);
  return found == series.end() ? nullptr : &*found;
}

void History::add(std::int64_t step, std::string_view name, double value) {
  append(series_named(*this, name), {step, value});
}

// Each checkpoint calls this, and a tree of JSON values would take ten times the text's memory.
std::string to_text(const History& history, bool only_recent) {
  std::string text = R"({"series":[)";
  const auto end_list = [&] {
    if (text.ends_with(',')) text.pop_back();
    text += ']';
  };
  const auto out = std::back_inserter(text);
  for (const auto& [name, all, archived] : history.series) {
    const std::span points = std::span(all).subspan(only_recent ? archived : 0);
    if (points.empty()) continue;
    fmt::format_to(out, R"({{"name":{},"steps":[)",
                   Json(name).dump(-1, ' ', false, Json::error_handler_t::replace));
    for (const Observer::Point& point : points) fmt::format_to(out, "{},", point.step);
    end_list();
    text += R"(,"values":[)";
    for (const Observer::Point& point : points) fmt::format_to(out, R"("{}",)", point.value);
    end_list();
    text += "},";
  }
  end_list();
  fmt::format_to(out, R"(,"version":{})", version);
  if (const auto step = history.last_weights_step)
    fmt::format_to(out, R"(,"weights_step":{})", *step);
  text += '}';
  return text;
}

History parse_history(std::string_view archived, std::string_view recent) {
  History history;
  const auto add = [&](std::string_view text) {
    read_json(text, "Observer: the history is damaged",
              [&](const Json& json) { add_json(history, json); });
  };
  for (std::size_t end = 0; (end = archived.find('\n')) != std::string_view::npos;
       archived.remove_prefix(end + 1)) {
    add(archived.substr(0, end));
  }
  for (History::Series& series : history.series) series.archived = series.points.size();
  add(recent);
  return history;
}

}  // namespace reel
