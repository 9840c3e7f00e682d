#pragma once

#include <cstdint>
#include <filesystem>

namespace reel {

/// The memory that this process could still take without swapping or being killed: the least that
/// the machine, each cgroup above the process (v1 or v2) and `ulimit -v` and `-d` leave. Cached
/// files count as free. /proc and /sys are read under `root`.
std::int64_t free_host_memory(const std::filesystem::path& root = "/");

}  // namespace reel
