#include "reel/train/observer.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include <fmt/format.h>

#include "reel/core/fail.h"
#include "reel/data/atomic_file.h"
#include "reel/nn/model.h"

#include "report/csv_text.h"
#include "report/gnuplot.h"
#include "report/history.h"
#include "report/tensorboard/event_log.h"
#include "report/tensorboard/events.h"
#include "report/tensorboard/graph_def.h"

namespace reel {

struct Observer::State {
  std::filesystem::path csv_file;
  std::optional<tensorboard::EventLog> events;
  History history;
};

namespace {

// A sparse series, such as one score an epoch, gets marks.
Curve curve_of(const History::Series& series) {
  Curve curve{.name = fmt::format("{}: {:.3g}", gnuplot::shorten(series.name, 36),
                                  series.points.back().value)};
  if (series.points.size() <= 30) curve.style = Curve::Style::lines_and_points;
  for (const auto [step, value] : series.points) {
    curve.x.push_back(static_cast<double>(step));
    curve.y.push_back(value);
  }
  return curve;
}

void rewind(tensorboard::EventLog& events, const History& history) {
  tensorboard::EventLog::Extent kept{.histograms = history.last_weights_step};
  for (const auto& [name, points] : history.series) kept.scalars[name] = points.back().step;
  const auto written = events.rewind(kept);

  for (const auto& [name, points] : history.series) {
    const auto last = written.find(name);
    for (const auto [step, value] : points) {
      if (last != written.end() && step <= last->second) continue;
      events.add(tensorboard::scalar_record(step, name, value));
    }
  }
  events.flush();
}

}  // namespace

Observer::Observer() : state_(std::make_unique<State>()) {}

Observer::Observer(std::filesystem::path csv_file, const std::filesystem::path& tensorboard_folder)
    : Observer() {
  state_->csv_file = std::move(csv_file);
  if (!tensorboard_folder.empty()) state_->events.emplace(tensorboard_folder);
}

Observer::~Observer() = default;
Observer::Observer(Observer&&) noexcept = default;
Observer& Observer::operator=(Observer&&) noexcept = default;

void Observer::record(std::int64_t step, std::string_view name, double value) {
  state_->history.add(step, name, value);
  if (auto& events = state_->events) events->add(tensorboard::scalar_record(step, name, value));
}

void Observer::record_weights(std::int64_t step, const nn::Model& model) {
  std::optional<std::int64_t>& last = state_->history.last_weights_step;
  if (last && step <= *last) {
    fail("Observer: the steps of the weights must rise, but {} came after {}", step, *last);
  }
  if (auto& events = state_->events) {
    for (const auto& [name, parameter] : model.named_parameters()) {
      if (const auto histogram = histogram_of(parameter.value())) {
        events->add(tensorboard::histogram_record(step, "weights/" + name, *histogram));
      }
    }
    events->flush();  // no history holds them, so a kill must not lose them
  }
  last = step;
}

void Observer::record_graph(const Graph& graph) {
  if (auto& events = state_->events) events->set_graph(tensorboard::graph_def(graph));
}

std::vector<Observer::Point> Observer::series(std::string_view name) const {
  const History::Series* found = state_->history.find(name);
  return found == nullptr ? std::vector<Point>() : found->points;
}

std::string Observer::csv() const {
  const auto& columns = state_->history.series;
  std::string text = "step";
  std::map<std::int64_t, std::vector<std::string>> rows;
  for (std::size_t column = 0; column < columns.size(); ++column) {
    text += ',' + csv_text(columns[column].name);
    for (const auto [step, value] : columns[column].points) {
      auto& cells = rows.try_emplace(step, columns.size()).first->second;
      cells[column] = fmt::format("{:.9g}", value);
    }
  }
  text += '\n';
  for (const auto& [step, cells] : rows) {
    text += fmt::format("{},{}\n", step, fmt::join(cells, ","));
  }
  return text;
}

void Observer::flush() {
  if (auto& events = state_->events) events->flush();
  // A resume that is refused has recorded nothing, and must leave the run's file as it is.
  if (!state_->history.series.empty()) write_csv();
}

std::string Observer::history() const { return to_text(state_->history); }

void Observer::restore(std::string_view history) {
  state_->history = parse_history(history);
  if (auto& events = state_->events) rewind(*events, state_->history);
  write_csv();
}

void Observer::write_csv() const {
  if (!state_->csv_file.empty()) write_file(state_->csv_file, csv());
}

void Observer::plot(const std::filesystem::path& png, const ObserverPlotOptions& options) const {
  std::vector<Curve> curves;
  for (const History::Series& series : state_->history.series) {
    if (options.names.empty() || std::ranges::count(options.names, series.name) > 0) {
      curves.push_back(curve_of(series));
    }
  }
  if (curves.empty()) fail("cannot draw {}: no values were recorded", png.string());
  reel::plot(png, curves,
             {.title = options.title,
              .x_label = "step",
              .y_label = options.label,
              .y_scale = options.scale});
}

}  // namespace reel
