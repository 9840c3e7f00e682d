#include <atomic>
#include <vector>

#include "reel/chess/position.h"
#include "reel/core/context.h"
#include "reel/core/fail.h"
#include "reel/kernels/cpu.h"

namespace reel::chess {
namespace {

constexpr int max_depth = 10;

std::int64_t count_leaves(const Position& position, int depth) {
  if (depth == 0) return 1;
  const MoveList moves = position.legal_moves();
  if (depth == 1) return moves.size();
  std::int64_t leaves = 0;
  for (const Move move : moves) leaves += count_leaves(position.after(move), depth - 1);
  return leaves;
}

}  // namespace

std::int64_t perft(const Position& position, int depth) {
  if (depth < 0 || depth > max_depth) {
    fail("perft: the depth must be from 0 to {}, got {}", max_depth, depth);
  }
  if (depth < 4) return count_leaves(position, depth);

  // Two plies give some hundred subtrees, enough to keep all threads busy until the end.
  std::vector<Position> subtrees;
  for (const Move move : position.legal_moves()) {
    const Position next = position.after(move);
    for (const Move reply : next.legal_moves()) subtrees.push_back(next.after(reply));
  }
  std::atomic<std::int64_t> leaves = 0;
  kernels::cpu::parallel_for(
      Context::current().threads(), std::ssize(subtrees),
      [&](std::int64_t subtree, int) { leaves += count_leaves(subtrees[subtree], depth - 2); });
  return leaves;
}

}  // namespace reel::chess
