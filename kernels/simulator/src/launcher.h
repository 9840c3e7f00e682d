#pragma once

#include <set>
#include <string>

#include "access_checker.h"
#include "block_scheduler.h"
#include "device_memory.h"
#include "streams.h"
#include "symbols.h"

namespace reel::sim {

/// Checks kernel launches, queues them, and remembers which kernels have run.
class Launcher {
 public:
  Launcher(DeviceMemory& memory, Streams& streams, const Order& order)
      : memory_(memory), streams_(streams), order_(order) {}

  void launch(const cudaLaunchConfig_t& config, const KernelCall& call);

  BlockScheduler& scheduler() { return scheduler_; }
  void start_counting() { checker_.traffic().is_on = true; }
  std::map<std::string, Traffic> stop_counting() {
    checker_.traffic().is_on = false;
    return std::exchange(traffic_, {});
  }
  const std::set<std::string>& kernels_run() const { return kernels_run_; }
  std::set<std::string> kernels_not_run() const;

 private:
  void check_pointers(const KernelCall& call, const std::string& name) const;
  void run(const Grid& grid, const std::string& name);

  DeviceMemory& memory_;
  Streams& streams_;
  const Order& order_;
  Symbols symbols_;
  AccessChecker checker_{memory_, symbols_};
  BlockScheduler scheduler_{checker_};
  std::set<std::string> kernels_run_;
  std::map<std::string, Traffic> traffic_;
};

/// The limits and sizes of an H100.
cudaDeviceProp device_properties();

}  // namespace reel::sim
