#include "mpi/machine.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <map>
#include <sstream>

#include <fmt/format.h>
#include <unistd.h>

namespace reel::mpi {

Allocation Allocation::here() {
  Allocation allocation{.cores = allowed_cores(), .quotas = cpu_quotas()};
  if (!(std::ifstream("/proc/sys/kernel/random/boot_id") >> allocation.machine)) {
    allocation.machine = host_name();
  }
  return allocation;
}

std::string Allocation::text() const {
  std::string text = fmt::format("{} {}", machine, quotas.size());
  for (const CpuQuota& quota : quotas) text += fmt::format(" {} {}", quota.group, quota.cores);
  return fmt::format("{} {}", text, fmt::join(cores, " "));
}

Allocation Allocation::from_text(const std::string& text) {
  std::istringstream words(text);
  Allocation allocation;
  std::size_t quotas = 0;
  words >> allocation.machine >> quotas;
  allocation.quotas.resize(quotas);
  for (CpuQuota& quota : allocation.quotas) words >> quota.group >> quota.cores;
  for (int core = 0; words >> core;) allocation.cores.push_back(core);
  return allocation;
}

Place place_of(int rank, std::span<const Allocation> allocations) {
  const Allocation& mine = allocations[rank];
  Place place{.local_size = 0};
  std::map<int, int> users;              // of each core
  std::map<std::uint64_t, int> members;  // of each cgroup
  for (int other = 0; other < std::ssize(allocations); ++other) {
    if (allocations[other].machine != mine.machine) continue;
    if (other < rank) ++place.local_rank;
    ++place.local_size;
    for (const int core : allocations[other].cores) ++users[core];
    for (const CpuQuota& quota : allocations[other].quotas) ++members[quota.group];
  }
  double share = 0;
  for (const int core : mine.cores) share += 1.0 / users[core];
  for (const CpuQuota& quota : mine.quotas) {
    share = std::min(share, quota.cores / members[quota.group]);
  }
  constexpr double rounding = 1e-6;  // six sixths may come to less than one
  place.threads = std::max(1, static_cast<int>(share + rounding));
  return place;
}

std::string host_name() {
  std::array<char, 256> name{};
  return ::gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "unknown";
}

}  // namespace reel::mpi
