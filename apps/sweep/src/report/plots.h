// A sweep's plots, as scripts for gnuplot. A variable is given by its place in the result.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "reel/report/gnuplot.h"
#include "reel/sweep/result.h"

#include "report/run_curves.h"

namespace reel::sweeps {

struct PlotScript {
  gnuplot::Size size;
  std::string script;
};

/// The objective as a colour: in labelled cells if both variables have few values, else in dots.
PlotScript heat_map(const SweepResult& result, std::size_t across, std::size_t up);

// Each of these is nothing if there is no value to draw.

/// The objective against the only variable, with its spread over the seeds.
std::optional<PlotScript> line_plot(const SweepResult& result, std::size_t variable);
/// The objective against each of several variables, in a small chart each.
std::optional<PlotScript> variable_plots(const SweepResult& result,
                                         std::span<const std::size_t> variables);
/// The objective of each trial in turn, and the best so far.
std::optional<PlotScript> progress_plot(const SweepResult& result);
/// The best trials' curves in colour, over the others in grey.
std::optional<PlotScript> curves_plot(const SweepResult& result, std::span<const CurveSet> sets);

/// "test_loss, lower is better"
std::string heading_of(const SweepResult& result);
/// The style of the points of trials that are not `ok`.
std::string marker_of(TrialStatus status);

}  // namespace reel::sweeps
