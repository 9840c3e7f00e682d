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

/// The commands that give a chart its look.
std::string chart(std::string_view title, std::string_view x_label, std::string_view y_label);

/// Runs a script that draws one plot, and replaces `png` with it. An Error says why not.
void draw(const std::filesystem::path& png, Size size, std::string_view script);

}  // namespace reel::gnuplot
