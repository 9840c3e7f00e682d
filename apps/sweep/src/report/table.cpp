#include "report/table.h"

#include <algorithm>
#include <map>
#include <span>
#include <tuple>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reel/io/progress.h"

#include "report/text.h"

namespace reel::sweeps {
namespace {

using Rows = std::span<const SweepRow>;
using Kind = Column::Kind;

template <class MakeCell>
Column column_of(Kind kind, std::string name, Rows rows, const MakeCell& make_cell) {
  Column column{.kind = kind, .name = std::move(name)};
  for (const SweepRow& row : rows) column.cells.push_back(make_cell(row));
  column.numeric = std::ranges::all_of(column.cells, [](const Cell& cell) {
    return cell.text.empty() || cell.text == "NaN" || !std::isnan(cell.number);
  });
  return column;
}

Cell whole_cell(std::int64_t number) { return {std::to_string(number), double(number)}; }

Column metric_column(Kind kind, const std::string& name, Rows rows, int digits) {
  const auto is_whole = [](double number) {
    return number == std::round(number) && std::abs(number) < 1e15;
  };
  const bool counts = std::ranges::all_of(rows, [&](const SweepRow& row) {
    const double number = metric_of(row.metrics, name);
    return !std::isfinite(number) || is_whole(number);
  });
  return column_of(kind, name, rows, [&](const SweepRow& row) {
    if (!row.metrics.contains(name)) return Cell{};
    const double number = row.metrics.at(name);
    const double spread = metric_of(row.spread, name);
    const bool shows_spread = kind == Kind::objective ? std::isfinite(spread) : spread > 0;
    return Cell{
        counts && is_whole(number) ? fmt::format("{:.0f}", number) : number_text(number, digits),
        number, shows_spread ? number_text(spread, 2) : ""};
  });
}

// Losses and accuracies first, since a terminal has room for only a few.
std::vector<std::string> other_metrics(const SweepResult& result) {
  std::vector<std::string> names = result.metric_names;
  std::erase(names, result.objective);
  std::erase(names, "running_time");
  std::ranges::sort(names, {}, [&](const std::string& name) {
    return std::tuple(name != result.test_metric,
                      !name.ends_with("loss") && !name.ends_with("accuracy"),
                      std::string_view(name));
  });
  return names;
}

Cell time_cell(const SweepRow& row) {
  const double seconds = row.running_time;
  return {seconds < 1 ? fmt::format("{:.2f}s", seconds) : format_duration(seconds), seconds};
}

Cell status_cell(const SweepRow& row) {
  if (row.status != TrialStatus::pruned || row.stop_after_epochs == 0) {
    return {std::string(to_string(row.status))};
  }
  return {fmt::format("pruned at epoch {:.4g}", row.stop_after_epochs)};
}

}  // namespace

bool Column::varies() const {
  const auto first = std::ranges::find_if(cells, [](const Cell& c) { return !c.text.empty(); });
  return std::any_of(first, cells.end(), [&](const Cell& cell) {
    return !cell.text.empty() && cell.text != first->text;
  });
}

std::vector<Column> table_of(const SweepResult& result, std::int64_t most_rows) {
  const Rows rows =
      Rows(result.rows).first(std::clamp<std::int64_t>(most_rows, 0, std::ssize(result.rows)));
  std::vector<Column> table;
  table.push_back(column_of(Kind::number, "rank", rows, [&](const SweepRow& row) {
    const bool ranked = row.status == TrialStatus::ok || row.status == TrialStatus::pruned;
    return ranked ? whole_cell(&row - rows.data() + 1) : Cell{};
  }));
  table.push_back(column_of(Kind::number, "run", rows,
                            [](const SweepRow& row) { return whole_cell(row.run_num); }));
  for (std::size_t i = 0; i < result.variables.size(); ++i) {
    table.push_back(column_of(Kind::variable, result.variables[i].name, rows, [&](const auto& row) {
      return Cell{value_text(row.values[i]), row.values[i].number().value_or(NAN)};
    }));
  }
  table.push_back(metric_column(Kind::objective, result.objective, rows, objective_digits(result)));
  for (const std::string& name : other_metrics(result)) {
    table.push_back(metric_column(Kind::metric, name, rows, 4));
  }
  if (result.objective != "running_time") {
    table.push_back(column_of(Kind::time, "time", rows, time_cell));
  }
  table.push_back(column_of(Kind::status, "status", rows, status_cell));
  return table;
}

std::string verdict_of(const SweepResult& result) {
  const SweepRow* best = result.best();
  if (best == nullptr || result.test_metric.empty()) return {};
  const double spread = metric_of(best->spread, result.test_metric);
  return fmt::format("ranked by {}; the best trial's {} is {}{}", result.objective,
                     result.test_metric, number_text(best->metrics.at(result.test_metric), 4),
                     std::isfinite(spread) ? " ± " + number_text(spread, 2) : "");
}

std::string tally_of(const SweepResult& result) {
  if (result.rows.empty()) return "no trial has ended";
  std::map<TrialStatus, std::int64_t> counts;
  for (const SweepRow& row : result.rows) ++counts[row.status];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [status, count] : counts) {
    parts.push_back(fmt::format("{} {}", count, to_string(status)));
  }
  return fmt::format("{} trial{}{}: {}", result.rows.size(), result.rows.size() == 1 ? "" : "s",
                     result.repeats > 1 ? fmt::format(" of {} seeds", result.repeats) : "",
                     fmt::join(parts, ", "));
}

}  // namespace reel::sweeps
