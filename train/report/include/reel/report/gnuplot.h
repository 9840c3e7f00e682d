#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "reel/io/text.h"
#include "reel/report/plot.h"

namespace reel::gnuplot {

/// In pixels.
struct Size {
  int width, height;
};
inline constexpr Size chart_size{1100, 660};

/// Okabe and Ito's colours, which stay apart for colour-blind readers.
inline constexpr std::array palette{"#0072b2", "#d55e00", "#009e73",
                                    "#cc79a7", "#e69f00", "#56b4e9"};

/// A string literal in which nothing is run or interpreted. All users' text must go through it.
std::string quote(std::string_view text);

/// `('text' place, ...)`, for `set xtics`.
std::string tic_list(const std::vector<Mark>& tics);

/// A place, or a size, given in pixels from the plot's bottom left.
std::string at_pixel(Size size, std::int64_t x, std::int64_t y);
/// The commands that put the plotting area between these pixels.
std::string margins(Size size, std::int64_t left, std::int64_t right, std::int64_t bottom,
                    std::int64_t top);

/// The commands that give a chart its look.
std::string chart(std::string_view title, std::string_view x_label, std::string_view y_label);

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
/// Replaces `png` with what render() returns. An Error says why not.
void draw(const std::filesystem::path& png, Size size, std::string_view script);

}  // namespace reel::gnuplot
