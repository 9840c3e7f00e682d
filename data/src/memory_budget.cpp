#include "memory_budget.h"

#include <algorithm>
#include <fstream>

#include <unistd.h>

#include "reel/core/context.h"

namespace reel {
namespace {

std::int64_t memory_ceiling() {
  std::int64_t bytes = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
  if (std::int64_t container = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> container) {
    bytes = std::min(bytes, container);
  }
  const std::int64_t limit = Context::current().options().memory_limit;
  return limit > 0 ? std::min(bytes, limit) : bytes;
}

}  // namespace

std::int64_t memory_budget(std::optional<std::int64_t> asked) {
  return asked ? *asked : memory_ceiling() / 4;
}

std::int64_t memory_room() { return memory_ceiling() - Context::current().memory().live; }

}  // namespace reel
