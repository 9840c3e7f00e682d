// Choosing the CPU kernels' instruction set by hand, for tests and benchmarks.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace reel::kernels {

/// The targets that are both compiled in and supported here, the best (and the default) first.
std::vector<std::string> simd_targets();

/// Holds for the whole process, so no kernel may be running.
void use_simd_target(std::string_view name);

}  // namespace reel::kernels
