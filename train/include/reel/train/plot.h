#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace reel {

/// Points (x[i], y[i]), in order. One that is not finite, or not positive on a log scale, is left
/// out and breaks the line.
struct Curve {
  enum class Style : std::uint8_t { lines, points, lines_and_points };

  /// For the legend, which leaves out a curve without one.
  std::string name;
  std::vector<double> x, y;
  Style style = Style::lines;
};

enum class Scale : std::uint8_t {
  linear,
  log,
  automatic,  ///< log if all values are positive and span a wide range
};

struct PlotOptions {
  std::string title;
  std::string x_label, y_label;
  Scale x_scale = Scale::linear;
  Scale y_scale = Scale::linear;
  /// A unit is as long on one axis as on the other, so that circles are round. For linear scales.
  bool equal_axes = false;
};

/// Draws a PNG with gnuplot; later curves lie over earlier ones. If gnuplot is missing or fails,
/// that is an Error, and an older picture stays.
void plot(const std::filesystem::path& png, const std::vector<Curve>& curves,
          const PlotOptions& options = {});

}  // namespace reel
