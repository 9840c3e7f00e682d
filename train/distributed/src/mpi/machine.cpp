#include "mpi/machine.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <map>

#include <fmt/format.h>
#include <unistd.h>

#include "reel/io/message.h"

namespace reel::mpi {

Allocation Allocation::here() {
  Allocation allocation{.cores = allowed_cores(), .quotas = cpu_quotas()};
  if (!(std::ifstream("/proc/sys/kernel/random/boot_id") >> allocation.machine)) {
    allocation.machine = host_name();
  }
  return allocation;
}

std::string Allocation::encode() const {
  nlohmann::json shares = nlohmann::json::array();
  for (const CpuQuota& quota : quotas) shares.push_back({quota.group, quota.cores});
  return to_message({machine, cores, shares});
}

Allocation Allocation::decode(const std::string& text) {
  const nlohmann::json fields = from_message(text);
  Allocation allocation{fields[0], fields[1]};
  for (const auto& share : fields[2]) allocation.quotas.push_back({share[0], share[1]});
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
