#include "report/text.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "reel/io/text.h"

namespace reel::sweeps {

std::string value_text(const SettingValue& value) {
  return value.text().empty() ? "\"\"" : value.text();
}

std::string value_label(const SettingValue& value, const std::vector<SettingValue>& levels,
                        std::int64_t most) {
  const std::string text = value_text(value);
  std::size_t head = text.size();
  std::size_t tail = text.size();
  std::size_t longest = 0;
  std::size_t shortest = text.size();
  for (const SettingValue& level : levels) {
    const std::string& other = level.text();
    head = std::min<std::size_t>(head, std::ranges::mismatch(text, other).in1 - text.begin());
    tail = std::min<std::size_t>(
        tail, std::ranges::mismatch(text.rbegin(), text.rend(), other.rbegin(), other.rend()).in1 -
                  text.rbegin());
    longest = std::max(longest, other.size());
    shortest = std::min(shortest, other.size());
  }
  if (std::cmp_less_equal(longest, most) || head == longest) return abridged(text, most);
  // Whole words only.
  const std::size_t first = head == 0 ? 0 : text.find_last_of(" /", head - 1) + 1;
  const std::size_t last = std::min(
      text.find_first_of(" /", text.size() - std::min(tail, shortest - head)), text.size());
  return abridged(
      (first > 0 ? "…" : "") + text.substr(first, last - first) + (last < text.size() ? "…" : ""),
      most);
}

std::string number_text(double number, int digits) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number) || number == 0) return fmt::to_string(number + 0.0);
  std::string scientific = fmt::format("{:.{}e}", number, digits - 1);
  const int exponent = std::stoi(scientific.substr(scientific.find('e') + 1));
  if (exponent < -4 || exponent > 6) return scientific;
  return fmt::format("{:.{}f}", number, std::max(0, digits - 1 - exponent));
}

int objective_digits(const SweepResult& result) {
  int digits = 4;
  for (std::size_t i = 1; i < std::min<std::size_t>(result.rows.size(), 3); ++i) {
    const double better = metric_of(result.rows[i - 1].metrics, result.objective);
    const double worse = metric_of(result.rows[i].metrics, result.objective);
    if (better == worse || !std::isfinite(better - worse)) continue;
    while (digits < 8 && number_text(better, digits) == number_text(worse, digits)) ++digits;
  }
  return digits;
}

double metric_of(const TrialMetrics& metrics, const std::string& name) {
  const auto found = metrics.find(name);
  return found == metrics.end() ? std::nan("") : found->second;
}

}  // namespace reel::sweeps
