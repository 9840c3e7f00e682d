// What reel's own plots put their gnuplot scripts together from.
#pragma once

#include "reel/report/gnuplot.h"

namespace reel::gnuplot {

/// `('text' place, ...)`, for `set xtics`.
std::string tic_list(const std::vector<Mark>& tics);

/// A place, or a size, given in pixels from the plot's bottom left.
std::string at_pixel(Size size, std::int64_t x, std::int64_t y);
/// The commands that put the plotting area between these pixels.
std::string margins(Size size, std::int64_t left, std::int64_t right, std::int64_t bottom,
                    std::int64_t top);

/// Which of the curves hides the others.
enum class OnTop : std::uint8_t { last, first };

/// The data blocks of some curves, and the command that plots them.
struct Drawing {
  std::string data;  ///< defines a block for each curve
  std::string command;
};
/// For curves with a finite point each, and finite errors; NaN breaks a line. `block` sets one
/// drawing's data apart.
Drawing drawing(const std::vector<Curve>& curves, std::string_view block = "curve",
                OnTop on_top = OnTop::last);

/// Runs a script that draws one plot, and returns that as the bytes of a PNG file.
std::string render(Size size, std::string_view script);

}  // namespace reel::gnuplot
