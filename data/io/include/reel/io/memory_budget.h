#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace reel {

/// The most bytes of a data set to keep in memory: what was asked for, or else a quarter of the
/// context's limit or of the memory that the process can have.
std::int64_t memory_budget(std::optional<std::int64_t> asked);

/// Throws OutOfMemory unless the context's limit and the machine leave room for a CPU tensor of
/// this size. A machine that runs out would kill the process instead. `what` begins the message,
/// and `remedy` ends it.
void expect_room(std::int64_t bytes, std::string_view what, std::string_view remedy);

/// The same for what is no tensor, and so does not count against the context's limit.
void expect_host_room(std::int64_t bytes, std::string_view what, std::string_view remedy);

}  // namespace reel
