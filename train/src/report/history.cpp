#include "report/history.h"

#include <algorithm>
#include <charconv>
#include <iterator>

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

// Each checkpoint calls this, and a tree of JSON values would take ten times the text's memory.
std::string to_text(const History& history) {
  std::string text = R"({"series":[)";
  const auto end_list = [&] {
    if (text.ends_with(',')) text.pop_back();
    text += ']';
  };
  const auto out = std::back_inserter(text);
  for (const auto& [name, points] : history.series) {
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

History parse_history(std::string_view text) {
  try {
    return from_json(Json::parse(text));
  } catch (const Json::exception& error) {
    fail("Observer: the history is damaged: {:.200}", error.what());
  }
}

}  // namespace reel
