#pragma once

#include <mutex>

#include "cublas.h"
#include "device_memory.h"
#include "launcher.h"
#include "simulator/queries.h"
#include "streams.h"
#include "transfers.h"

namespace reel::sim {

/// The one GPU behind the C entry points. Host threads take turns with it, and the thread that
/// waits for work is the one that runs it.
class Simulator {
 public:
  /// Never destroyed, so that other objects' destructors can use it at exit.
  static Simulator& instance();

  /// Runs `action(*this)` while no other host thread does.
  template <class Action>
  auto exclusively(Action action) {
    const std::scoped_lock lock(mutex_);
    return action(*this);
  }

  /// The same, for an action that may be refused.
  template <class Action>
  cudaError_t attempt(Action action) {
    try {
      exclusively(action);
      return cudaSuccess;
    } catch (const Refusal& refusal) {
      return refusal.code;
    }
  }

  Order order;
  int generation = 9;
  Flaw flaw = Flaw::none;
  Counts counts;
  DeviceMemory memory;
  Streams streams;
  Transfers transfers{memory, streams};
  Launcher launcher{memory, streams, order};
  Cublas cublas{memory, streams};

 private:
  Simulator();

  std::mutex mutex_;
};

}  // namespace reel::sim
