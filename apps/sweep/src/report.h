#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "reel/sweep/result.h"

namespace reel::sweeps {

/// All that write_report may write.
constexpr std::array<std::string_view, 6> report_files = {
    "report.html", "heatmap.png", "line.png", "variables.png", "progress.png", "curves.png"};

/// Writes report.html in the result's folder, and if `plots`, the plots that suit the result.
/// There may be no rows, or none that is `ok`, and another process may be writing the same files.
/// Returns warnings: a plot that cannot be drawn is not an error.
std::vector<std::string> write_report(const SweepResult& result, bool plots);

}  // namespace reel::sweeps
