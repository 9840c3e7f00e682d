#include "report/history.h"

#include <algorithm>
#include <charconv>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "reel/core/fail.h"

namespace reel {
namespace {

using Json = nlohmann::json;

constexpr int version = 1;

// Values are strings, since JSON's numbers have no NaN or infinity.
double parse_value(const std::string& text) {
  double value = 0;
  const char* last = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), last, value);
  if (error != std::errc() || rest != last) {
    fail("Observer: the history is damaged: '{:.40}' is no number", text);
  }
  return value;
}

History from_json(const Json& json) {
  if (const int found = json.at("version").get<int>(); found != version) {
    fail("Observer: the history has version {}, but this reel reads version {}", found, version);
  }
  History history;
  if (json.contains("weights_step")) {
    history.last_weights_step = json["weights_step"].get<std::int64_t>();
  }
  for (const Json& series : json.at("series")) {
    const auto name = series.at("name").get<std::string>();
    const Json& steps = series.at("steps");
    for (std::size_t i = 0; i < steps.size(); ++i) {
      history.add(steps.at(i).get<std::int64_t>(), name,
                  parse_value(series.at("values").at(i).get<std::string>()));
    }
  }
  return history;
}

}  // namespace

const History::Series* History::find(std::string_view name) const {
  const auto found = std::ranges::find(series, name, &Series::name);
  return found == series.end() ? nullptr : &*found;
}

void History::add(std::int64_t step, std::string_view name, double value) {
  if (name.empty() || name == "step") fail("Observer: '{}' cannot name a value", name);
  auto found = std::ranges::find(series, name, &Series::name);
  if (found == series.end()) found = series.insert(found, {std::string(name), {}});
  if (!found->points.empty() && step <= found->points.back().step) {
    fail("Observer: the steps of '{}' must rise, but {} came after {}", name, step,
         found->points.back().step);
  }
  found->points.push_back({step, value});
}

std::string to_text(const History& history) {
  Json json{{"version", version}, {"series", Json::array()}};
  if (history.last_weights_step) json["weights_step"] = *history.last_weights_step;
  for (const auto& [name, points] : history.series) {
    Json steps = Json::array();
    Json values = Json::array();
    for (const auto [step, value] : points) {
      steps.push_back(step);
      values.push_back(fmt::to_string(value));
    }
    json["series"].push_back(
        {{"name", name}, {"steps", std::move(steps)}, {"values", std::move(values)}});
  }
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

History parse_history(std::string_view text) {
  try {
    return from_json(Json::parse(text));
  } catch (const Json::exception& error) {
    fail("Observer: the history is damaged: {:.200}", error.what());
  }
}

}  // namespace reel
