#include "report/text.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

namespace reel::sweeps {

std::string value_text(const SettingValue& value) {
  return value.text().empty() ? "\"\"" : value.text();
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
