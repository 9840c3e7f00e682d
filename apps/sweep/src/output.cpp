#include "output.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>

#include <nlohmann/json.hpp>

#include "schedule.h"

namespace reel::sweeps {
namespace {

constexpr int deepest = 32;

// Takes "nan" and "-Infinity" too.
std::optional<double> number_in(std::string_view word) {
  if (word == "true" || word == "false") return word == "true" ? 1 : 0;
  double value = NAN;  // and so it stays for one that is too large
  const bool is_number =
      !word.empty() && std::from_chars(word.begin(), word.end(), value).ptr == word.end();
  return is_number ? std::optional(value) : std::nullopt;
}

// Each method takes its part off the front of `rest`, or returns false. A JSON library would not
// do: it refuses the NaN of exactly those trials that diverged.
struct Parser {
  std::string_view rest;
  TrialMetrics metrics;

  bool next_is(char c) {
    rest.remove_prefix(std::min(rest.find_first_not_of(" \t\r\n"), rest.size()));
    return rest.starts_with(c);
  }

  bool take(char c) {
    if (!next_is(c)) return false;
    rest.remove_prefix(1);
    return true;
  }

  bool string(std::string& text) {
    if (!next_is('"')) return false;
    std::size_t end = 1;
    while (end < rest.size() && rest[end] != '"' && rest[end] != '\n')
      end += rest[end] == '\\' ? 2 : 1;
    if (end >= rest.size() || rest[end] != '"') return false;
    text = rest.substr(1, end - 1);
    if (text.find('\\') != std::string::npos) {
      const auto decoded = nlohmann::json::parse(rest.substr(0, end + 1), nullptr, false);
      if (decoded.is_string()) text = decoded;
    }
    rest.remove_prefix(end + 1);
    return true;
  }

  // What has no `name` is in an array, and is no metric.
  bool value(const std::optional<std::string>& name, int depth) {
    if (depth > deepest) return false;
    if (take('{')) return members(name ? std::optional(*name + '.') : name, depth + 1);
    if (take('[')) return items(depth + 1);
    std::optional<double> number;
    if (std::string text; string(text)) {
      number = number_in(text);
      if (number && std::isfinite(*number)) return true;  // some libraries quote only NaN
    } else {
      const std::string_view word = rest.substr(0, rest.substr(0, 400).find_first_of(",]} \t\r\n"));
      number = word.size() < 400 ? number_in(word) : std::nullopt;
      if (!number && word != "null") return false;
      rest.remove_prefix(word.size());
    }
    if (name && number) metrics[*name] = *number;
    return true;
  }

  bool items(int depth) {
    if (take(']')) return true;
    do {
      if (!value(std::nullopt, depth)) return false;
    } while (take(','));
    return take(']');
  }

  bool members(const std::optional<std::string>& prefix, int depth) {
    if (take('}')) return true;
    do {
      std::string key;
      if (!string(key) || !take(':')) return false;
      if (!value(prefix ? std::optional(*prefix + key) : prefix, depth)) return false;
    } while (take(','));
    return take('}');
  }
};

}  // namespace

TrialMetrics last_metrics(std::string_view output) {
  TrialMetrics last;
  for (std::size_t brace = 0; (brace = output.find('{')) != std::string_view::npos;) {
    output.remove_prefix(brace + 1);
    Parser parser{output};
    // A bare "{}" is more likely a part of a message.
    if (parser.next_is('}') || !parser.members("", 0)) continue;
    last = std::move(parser.metrics);
    output = parser.rest;
  }
  return last;
}

std::string error_line(std::string_view errors) {
  constexpr int most_lines = 40;  // a launcher such as mpiexec adds its own after the program's
  std::string_view last;
  for (int count = 0; count < most_lines && !errors.empty(); ++count) {
    const std::size_t start = errors.find_last_of("\r\n") + 1;
    const std::string_view line = errors.substr(start);
    errors = errors.substr(0, start == 0 ? 0 : start - 1);
    const bool is_reels =
        line.starts_with("reel-") && line.find(": warning: ") == std::string_view::npos;
    if (is_reels || line.find(divergence_message) != std::string_view::npos)
      return std::string(line);
    const auto is_telling = [](unsigned char c) { return c >= 0x80 || std::isalnum(c) != 0; };
    if (last.empty() && std::ranges::any_of(line, is_telling)) last = line;
  }
  return std::string(last.substr(std::min(last.find_first_not_of(" \t"), last.size())));
}

}  // namespace reel::sweeps
