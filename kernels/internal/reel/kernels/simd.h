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

/// Whether products are faster in bf16 with the target in use, or bf16 is emulated.
bool gains_from_bf16();
/// The emulation is slow, runs on any processor, and gives the bits of the real instructions.
/// Like the target, it holds for the whole process.
void emulate_bf16(bool emulate);
bool is_bf16_emulated();

}  // namespace reel::kernels
