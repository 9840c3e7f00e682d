#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "reel/core/device.h"

namespace reel {

namespace mpi {
struct Group;
}

/// For Ranks::world.
struct RanksOptions {
  /// A rank that waits this long for the others ends the job, and names the ones that hold it up.
  double stall_seconds = 600;
};

/// Processes that work together, numbered from 0. Copies stand for the same group.
///
///     const Ranks ranks = Ranks::world();
///     const Context context({.threads = ranks.threads()});
///
/// A rank that exits with a failing status, is killed or stalls ends the whole job.
///
/// PyTorch: torch.distributed
class Ranks {
 public:
  /// This process alone, whoever started it.
  Ranks() = default;
  /// The processes that mpiexec or srun started together; without a launcher, this one alone.
  /// The first call starts MPI, which ends with the program. An Error if there are several
  /// processes and they cannot be connected, as in a build without MPI.
  static Ranks world(RanksOptions options = {});

  /// This process's number, and the number of processes.
  int rank() const;
  int size() const;
  /// The same among the ranks on this machine.
  int local_rank() const;
  int local_size() const;

  /// This rank's share of the cores that it may use, and at least 1: a core that several ranks
  /// may use is divided among them. OMP_NUM_THREADS overrides it.
  int threads() const;
  /// As Device::parse, but "auto" and "cuda" deal a machine's GPUs out to its ranks.
  Device device(std::string_view name = "auto") const;

  // Every rank must make each of the following calls, in the same order. All get the same result.

  /// Returns once all have come here.
  void barrier() const;
  /// Each rank's value, in the order of the ranks.
  std::vector<double> gather(double value) const;
  std::vector<std::string> gather(std::string_view bytes) const;
  /// The bytes of rank `from`.
  std::string broadcast(std::string_view bytes, int from = 0) const;
  double sum(double value) const;
  std::int64_t min(std::int64_t value) const;
  bool any(bool value) const;
  /// If the ranks' settings differ, an Error on every rank that shows the difference.
  void require_same(const std::map<std::string, std::string>& settings) const;

  /// Ends the whole job, from any one rank, with the message and the rank on standard error. Of
  /// ranks that fail together, only the first is heard.
  [[noreturn]] void abort(std::string_view message, int status = 1) const;

 private:
  friend struct mpi::Group;
  std::shared_ptr<const mpi::Group> group_;  // null for a process alone
};

}  // namespace reel
