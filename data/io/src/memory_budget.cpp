#include "reel/io/memory_budget.h"

#include <algorithm>

#include <fmt/format.h>

#include "reel/core/context.h"
#include "reel/core/error.h"
#include "reel/core/host_memory.h"
#include "reel/core/units.h"

namespace reel {
namespace {

// For CPU tensors, those that exist included.
std::int64_t memory_ceiling() {
  const MemoryUse use = Context::current().memory();
  const std::int64_t bytes = free_host_memory() + use.live + use.cached;
  const std::int64_t limit = Context::current().options().memory_limit;
  return limit > 0 ? std::min(bytes, limit) : bytes;
}

[[noreturn]] void fail_for_room(std::int64_t bytes, std::int64_t room, std::string_view what,
                                std::string_view remedy) {
  throw OutOfMemory(fmt::format("{} takes {}, and only {} of memory is left; {}", what,
                                format_bytes(bytes), format_bytes(room), remedy),
                    Context::current().memory().live + bytes);
}

}  // namespace

std::int64_t memory_budget(std::optional<std::int64_t> asked) {
  return asked ? *asked : memory_ceiling() / 4;
}

void expect_room(std::int64_t bytes, std::string_view what, std::string_view remedy) {
  const std::int64_t room = memory_ceiling() - Context::current().memory().live;
  // As the pool may round it.
  if (bytes + bytes / 16 > room) fail_for_room(bytes, room, what, remedy);
}

void expect_host_room(std::int64_t bytes, std::string_view what, std::string_view remedy) {
  const std::int64_t room = free_host_memory();
  if (bytes > room) fail_for_room(bytes, room, what, remedy);
}

}  // namespace reel
