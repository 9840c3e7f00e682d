#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace reel {

/// Points (x[i], y[i]), in order. One that is not finite, or not positive on a log scale, is left
/// out and breaks the line.
struct Curve {
  enum class Style : std::uint8_t { lines, points, lines_and_points, dashes };

  /// For the legend, which leaves out a curve without one.
  std::string name;
  std::vector<double> x, y;
  Style style = Style::lines;
  /// If not empty, each point gets a bar from y[i] - error[i] to y[i] + error[i].
  std::vector<double> error;
  /// Thin and grey, as a background for the others.
  bool faint = false;
};

/// A place on an axis, and what to write there.
struct Mark {
  std::string text;
  double at = 0;
};

/// Of an axis.
enum class Scale : std::uint8_t {
  linear,
  log,
  automatic,  ///< log if all values are positive and span a wide range
};

/// All of a plot but its curves.
struct PlotOptions {
  std::string title;
  std::string x_label, y_label;
  Scale x_scale = Scale::linear;
  Scale y_scale = Scale::linear;
  /// A unit is as long on one axis as on the other, so that circles are round. For linear scales.
  bool equal_axes = false;
  /// The ends of the vertical axis, which otherwise fits the values.
  std::optional<double> y_min, y_max;
  /// If not empty, these label the horizontal axis, instead of round numbers.
  std::vector<Mark> x_ticks;
  /// Dashed lines across the plot, such as a limit. The axis grows to show them.
  std::vector<Mark> x_marks, y_marks;
};

/// Draws a PNG with gnuplot; later curves lie over earlier ones. If gnuplot is missing or fails,
/// that is an Error, and an older plot stays.
void plot(const std::filesystem::path& png, const std::vector<Curve>& curves,
          const PlotOptions& options = {});

}  // namespace reel
