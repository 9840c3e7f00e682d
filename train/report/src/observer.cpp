#include "reel/report/observer.h"

#include <algorithm>
#include <optional>
#include <span>

#include <fmt/format.h>

#include "reel/core/fail.h"
#include "reel/io/atomic_file.h"
#include "reel/io/csv_text.h"
#include "reel/nn/model.h"
#include "reel/report/gnuplot.h"
#include "reel/report/history.h"

#include "tensorboard/event_log.h"
#include "tensorboard/events.h"
#include "tensorboard/graph_def.h"

namespace reel {

struct Observer::State {
  std::filesystem::path csv_file;
  std::optional<tensorboard::EventLog> events;
  History history;
};

namespace {

// A sparse series, such as one score an epoch, gets marks.
Curve curve_of(const History::Series& series) {
  Curve curve{
      .name = fmt::format("{}: {:.3g}", shortened(series.name, 36), series.points.back().value)};
  if (series.points.size() <= 30) curve.style = Curve::Style::lines_and_points;
  for (const auto [step, value] : series.points) {
    curve.x.push_back(static_cast<double>(step));
    curve.y.push_back(value);
  }
  return curve;
}

std::optional<std::int64_t> earliest_step(
    const std::vector<std::span<const Observer::Point>>& all) {
  std::optional<std::int64_t> step;
  for (const std::span<const Observer::Point> points : all) {
    if (!points.empty() && (!step || points.front().step < *step)) step = points.front().step;
  }
  return step;
}

void rewind(tensorboard::EventLog& events, const History& history) {
  tensorboard::EventLog::Extent kept{.histograms = history.last_weights_step};
  for (const auto& [name, points, archived] : history.series)
    kept.scalars[name] = points.back().step;
  const auto written = events.rewind(kept);

  for (const auto& [name, points, archived] : history.series) {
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
  std::string text = "step";
  std::vector<std::span<const Point>> unwritten;  // of each column
  for (const auto& [name, points, archived] : state_->history.series) {
    text += ',' + csv_text(name);
    unwritten.emplace_back(points);
  }
  while (const std::optional<std::int64_t> step = earliest_step(unwritten)) {
    text += fmt::format("\n{}", *step);
    for (std::span<const Point>& points : unwritten) {
      text += ',';
      if (points.empty() || points.front().step != *step) continue;
      text += fmt::format("{:.9g}", points.front().value);
      points = points.subspan(1);
    }
  }
  text += '\n';
  return text;
}

void Observer::flush() {
  if (auto& events = state_->events) events->flush();
  // A resume that is refused has recorded nothing, and must leave the run's file as it is.
  if (!state_->history.series.empty()) write_csv();
}

std::string Observer::history() const { return to_text(state_->history); }

std::string Observer::recent_history() const { return to_text(state_->history, true); }

void Observer::archive_history() {
  for (History::Series& series : state_->history.series) series.archived = series.points.size();
}

void Observer::restore(std::string_view archived, std::string_view recent) {
  state_->history = parse_history(archived, recent);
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
