#pragma once

#include <cstdint>
#include <optional>

namespace reel {

/// The most bytes of a data set to keep in memory: what was asked for, or else a quarter of the
/// context's limit or of the machine's memory.
std::int64_t memory_budget(std::optional<std::int64_t> asked);

/// What the context's limit and the machine leave for more CPU tensors.
std::int64_t memory_room();

}  // namespace reel
