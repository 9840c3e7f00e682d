#include "reel/core/cores.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <set>

#include <omp.h>
#include <sched.h>
#include <sys/stat.h>

#include "cgroups.h"

namespace reel {
namespace {

using Mask = std::array<cpu_set_t, 8>;  // as many cores as Linux supports

std::vector<int> cores_of_this_thread() {
  Mask mask{};
  ::sched_getaffinity(0, sizeof mask, mask.data());
  const auto count = static_cast<std::size_t>(CPU_COUNT_S(sizeof mask, mask.data()));
  std::vector<int> cores;
  for (int core = 0; cores.size() < count; ++core) {
    if (CPU_ISSET_S(core, sizeof mask, mask.data())) cores.push_back(core);
  }
  return cores;
}

// LLVM's OpenMP binds a thread as soon as it asks a question.
template <class Question>
auto ask_openmp(const Question& question) {
  const std::vector<int> before = cores_of_this_thread();
  auto answer = question();
  if (cores_of_this_thread() != before) run_on(before);
  return answer;
}

// Empty unless OpenMP binds its threads.
const std::vector<int>& cores_of_places() {
  static const std::vector<int> all = ask_openmp([] {
    std::set<int> cores;
    const int places = omp_get_proc_bind() == omp_proc_bind_false ? 0 : omp_get_num_places();
    for (int place = 0; place < places; ++place) {
      std::vector<int> members(omp_get_place_num_procs(place));
      omp_get_place_proc_ids(place, members.data());
      cores.insert(members.begin(), members.end());
    }
    return std::vector(cores.begin(), cores.end());
  });
  return all;
}

// GNU's OpenMP binds the first thread to one place as it is loaded, and every thread and child
// process would inherit that. Without a reason, LLVM's is not started before main: it writes a
// file.
[[gnu::constructor]] void unbind_first_thread() {
  const auto is_set = [](const char* name) { return std::getenv(name) != nullptr; };
  if (std::ranges::any_of(std::array{"OMP_PLACES", "OMP_PROC_BIND", "GOMP_CPU_AFFINITY"}, is_set)) {
    run_on(cores_of_places());
  }
}

}  // namespace

std::vector<int> allowed_cores() {
  return cores_of_places().empty() ? cores_of_this_thread() : cores_of_places();
}

void run_on(std::span<const int> cores) {
  if (cores.empty()) return;
  Mask mask{};
  for (const int core : cores) CPU_SET_S(core, sizeof mask, mask.data());
  ::sched_setaffinity(0, sizeof mask, mask.data());
}

std::vector<CpuQuota> cpu_quotas(const std::filesystem::path& root) {
  std::vector<CpuQuota> quotas;
  for (const auto& [folder, version] : cgroups_for("cpu", root)) {
    double time = 0;  // "max" or -1 without a quota
    double period = 0;
    if (version == 1) {
      std::ifstream(folder / "cpu.cfs_quota_us") >> time;
      std::ifstream(folder / "cpu.cfs_period_us") >> period;
    } else {
      std::ifstream(folder / "cpu.max") >> time >> period;
    }
    struct stat status{};
    if (time > 0 && period > 0 && ::stat(folder.c_str(), &status) == 0) {
      quotas.push_back({status.st_ino, time / period});
    }
  }
  return quotas;
}

int default_threads() {
  int threads = ask_openmp([] { return std::min(omp_get_max_threads(), omp_get_thread_limit()); });
  if (const int cores = std::ssize(allowed_cores());
      cores > 0 && std::getenv("OMP_NUM_THREADS") == nullptr) {
    threads = std::min(threads, cores);
  }
  for (const CpuQuota& quota : cpu_quotas()) {
    threads = static_cast<int>(std::min<double>(threads, std::ceil(quota.cores)));
  }
  return threads;
}

}  // namespace reel
