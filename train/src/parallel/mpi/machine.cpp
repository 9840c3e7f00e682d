#include "parallel/mpi/machine.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include <fmt/format.h>
#include <omp.h>
#include <sched.h>
#include <unistd.h>

#include "reel/train/mpi.h"

namespace reel::mpi {
namespace {

std::vector<int> allowed_cores() {
  std::set<int> cores;
  // With OMP_PLACES or OMP_PROC_BIND, OpenMP has narrowed this thread's mask to one place.
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> members(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, members.data());
    cores.insert(members.begin(), members.end());
  }
  if (cpu_set_t mask; cores.empty() && ::sched_getaffinity(0, sizeof mask, &mask) == 0) {
    for (int core = 0; core < CPU_SETSIZE; ++core) {
      if (CPU_ISSET(core, &mask)) cores.insert(core);
    }
  }
  return {cores.begin(), cores.end()};
}

}  // namespace

Seat Seat::here() {
  Seat seat{.cores = allowed_cores()};
  if (!(std::ifstream("/proc/sys/kernel/random/boot_id") >> seat.machine)) {
    seat.machine = host_name();
  }
  double time = 0;
  double period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> time >> period && period > 0) {
    seat.quota = time / period;
  }
  return seat;
}

std::string Seat::text() const {
  return fmt::format("{} {} {}", machine, quota, fmt::join(cores, " "));
}

Seat Seat::from_text(const std::string& text) {
  std::istringstream words(text);
  Seat seat;
  words >> seat.machine >> seat.quota;
  for (int core = 0; words >> core;) seat.cores.push_back(core);
  return seat;
}

Place place_of(int rank, std::span<const Seat> seats) {
  const Seat& mine = seats[rank];
  Place place{.local_size = 0};
  std::map<int, int> users;  // of each core
  for (int other = 0; other < std::ssize(seats); ++other) {
    if (seats[other].machine != mine.machine) continue;
    if (other < rank) ++place.local_rank;
    ++place.local_size;
    for (const int core : seats[other].cores) ++users[core];
  }
  double share = 0;
  for (const int core : mine.cores) share += 1.0 / users[core];
  if (mine.quota > 0) share = std::min(share, mine.quota / place.local_size);
  constexpr double rounding = 1e-6;  // six sixths may come to less than one
  place.threads = std::max(1, static_cast<int>(share + rounding));
  return place;
}

std::string host_name() {
  std::array<char, 256> name{};
  return ::gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "unknown";
}

int launched_processes() {
  if (const char* alone = std::getenv("REEL_ALONE"); alone != nullptr && *alone != '\0') return 1;
  // The innermost launcher first: mpiexec starts its daemons with srun. SLURM_NTASKS is no sign,
  // since a batch script has it too.
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* count = std::getenv(name))
      return std::max<int>(1, std::strtol(count, nullptr, 10));
  }
  return 1;
}

}  // namespace reel::mpi
