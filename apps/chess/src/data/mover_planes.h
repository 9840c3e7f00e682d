#pragma once

#include "reel/chess/policy.h"

namespace reel::chess {

/// What a square's number is xor-ed with to turn the board to the mover, and to mirror its files.
constexpr int turn_for(Color mover) { return mover == Color::white ? 0 : 56; }
inline constexpr int mirror_files = 7;

/// [count, planes, rank, file], stored channels last.
Tensor empty_inputs(std::int64_t count, Planes planes, Device device);

/// Planes::mover, as [64 squares][planes].
void write_mover_planes(const Situation& situation, bool mirrored, float* board);

}  // namespace reel::chess
