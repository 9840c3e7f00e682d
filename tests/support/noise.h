// Tables in which there is nothing to learn, so that any score above chance is a leak.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "reel/core/random.h"

namespace reel::testing {

inline const std::string noise_header = "a,b,c,d,e,f,g,h,coin\n";

/// Rows of eight random numbers and a coin flip, each with its line end.
inline std::vector<std::string> noise_rows(int count, std::uint64_t seed = 0) {
  RandomSequence random{RandomStream(seed)};
  std::vector<std::string> rows(count);
  for (std::string& row : rows) {
    for (int i = 0; i < 8; ++i) row += fmt::format("{:.4f},", double(random.below(20'000)) / 1e4);
    row += random.below(2) == 0 ? "heads\n" : "tails\n";
  }
  return rows;
}

inline std::string noise_table(const std::vector<std::string>& rows, int copies = 1) {
  std::string text = noise_header;
  for (int copy = 0; copy < copies; ++copy) {
    for (const std::string& row : rows) text += row;
  }
  return text;
}

}  // namespace reel::testing
