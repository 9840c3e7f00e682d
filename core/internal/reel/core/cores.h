// The processor time that this process has been given.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

namespace reel {

/// The calling thread's affinity mask; with OMP_PLACES or OMP_PROC_BIND, all of OpenMP's places.
std::vector<int> allowed_cores();

/// Sets the calling thread's affinity mask. OpenMP binds every team to the same first places, so
/// the threads of a parallel region start with this, and the allowed cores.
void run_on(std::span<const int> cores);

/// A cgroup's limit on CPU time.
struct CpuQuota {
  /// The same for all processes of one machine that share it, whatever their containers call it.
  std::uint64_t group = 0;
  double cores = 0;
};
/// Of each cgroup above the process (v1 or v2) that has one. /proc and /sys are read under `root`.
std::vector<CpuQuota> cpu_quotas(const std::filesystem::path& root = "/");

/// OMP_NUM_THREADS or else the allowed cores, but no more than the quotas.
int default_threads();

}  // namespace reel
