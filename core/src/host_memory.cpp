#include "reel/core/host_memory.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include <sys/resource.h>
#include <unistd.h>

#include "cgroups.h"

namespace reel {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t kib = 1024;

// The number after `key` at the start of a line, or without a key, the first in the file. There is
// none for a missing file, or for the word "max".
std::optional<std::int64_t> number_in(const fs::path& path, std::string_view key = {}) {
  std::ifstream file(path);
  for (std::string word; !key.empty() && file >> word && word != key;) {
    file.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  if (std::int64_t number = 0; file >> number) return number;
  return std::nullopt;
}

// What a version of cgroups calls things.
struct CgroupNames {
  std::array<const char*, 2> limits;
  const char* usage;
  std::array<const char*, 2> cached_files;  // in memory.stat
};
constexpr CgroupNames version_1{{"memory.limit_in_bytes", "memory.memsw.limit_in_bytes"},
                                "memory.usage_in_bytes",
                                {"total_active_file", "total_inactive_file"}};
constexpr CgroupNames version_2{
    {"memory.max", "memory.high"}, "memory.current", {"active_file", "inactive_file"}};

std::int64_t free_in_group(const fs::path& folder, const CgroupNames& names) {
  std::int64_t limit = unlimited;
  for (const char* name : names.limits) {
    limit = std::min(limit, number_in(folder / name).value_or(unlimited));
  }
  if (limit > unlimited / 2) return unlimited;  // version 1 writes "none" as a huge number
  std::int64_t used = number_in(folder / names.usage).value_or(0);
  for (const char* key : names.cached_files) {
    used -= number_in(folder / "memory.stat", key).value_or(0);
  }
  return limit - std::max<std::int64_t>(used, 0);
}

std::int64_t free_in_cgroups(const fs::path& root) {
  std::int64_t free = unlimited;
  for (const auto& [folder, version] : cgroups_for("memory", root)) {
    free = std::min(free, free_in_group(folder, version == 1 ? version_1 : version_2));
  }
  return free;
}

// Grid Engine enforces h_vmem in this way.
std::int64_t free_under_ulimit(const fs::path& root, int resource, std::string_view usage) {
  rlimit limit{};
  if (::getrlimit(resource, &limit) != 0 || limit.rlim_cur > rlim_t{unlimited}) return unlimited;
  return static_cast<std::int64_t>(limit.rlim_cur) -
         kib * number_in(root / "proc/self/status", usage).value_or(0);
}

}  // namespace

std::int64_t free_host_memory(const fs::path& root) {
  const std::optional<std::int64_t> available = number_in(root / "proc/meminfo", "MemAvailable:");
  const std::int64_t least =
      std::min({available ? kib * *available : ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE),
                free_in_cgroups(root), free_under_ulimit(root, RLIMIT_AS, "VmSize:"),
                free_under_ulimit(root, RLIMIT_DATA, "VmData:")});
  return std::max<std::int64_t>(least, 0);
}

}  // namespace reel
