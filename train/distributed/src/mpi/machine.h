// How the ranks on one machine share it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "reel/core/cores.h"

namespace reel::mpi {

/// What a process knows of where it runs.
struct Allocation {
  /// The same for all processes under one kernel, whatever their containers call themselves.
  std::string machine;
  /// The cores that it may use.
  std::vector<int> cores;
  std::vector<CpuQuota> quotas;

  static Allocation here();
  std::string encode() const;
  static Allocation decode(const std::string& text);
};

struct Place {
  int local_rank = 0;
  int local_size = 1;
  int threads = 1;
};
/// `allocations` has one for each rank.
Place place_of(int rank, std::span<const Allocation> allocations);

std::string host_name();

}  // namespace reel::mpi
