#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "access_checker.h"
#include "simulator/queries.h"
#include "simulator/standin/device.h"

namespace reel::sim {

class Fiber;

/// A launch that is ready to run.
struct Grid {
  dim3 blocks;
  dim3 threads;
  Range closure;
  void (*call)(const void* closure);
};

/// Runs a grid one block at a time, with a fiber for each CUDA thread. A warp runs as far as it can
/// before the next starts, and so does a lane within it: the widest skew that CUDA allows.
class BlockScheduler {
 public:
  explicit BlockScheduler(AccessChecker& checker);
  ~BlockScheduler();

  void run(const Grid& grid, std::span<const Range> shared_memory, Order order);

  // Called by the running CUDA thread; see device.h.
  int block_barrier(bool vote, const char* file, int line);
  std::uint64_t warp_exchange(WarpOperation operation, unsigned mask, std::uint64_t value,
                              int source);

 private:
  enum class State : std::uint8_t { unstarted, ready, at_warp_exchange, at_barrier, done };

  struct Thread {
    std::unique_ptr<Fiber> fiber;
    int number = 0;  // within the block
    uint3 index{};
    State state = State::done;
    std::uint64_t sent = 0;
    std::uint64_t received = 0;
    // At a barrier:
    const char* file = nullptr;
    int line = 0;
    // At a warp exchange:
    WarpOperation operation{};
    unsigned mask = 0;
    int source = 0;
  };

  void prepare_threads(dim3 size);
  bool run_block();
  void run_warp(std::span<Thread> warp);
  void make_current(Thread& thread);
  bool hand_fiber_to_next_lane();
  std::uint64_t suspend(State state);
  bool complete_exchanges(std::span<Thread> warp);
  bool complete_exchange(std::span<Thread> warp, const Thread& leader);
  bool complete_barrier();
  std::int64_t in_order(std::int64_t i, std::int64_t count) const;

  AccessChecker& checker_;
  std::vector<Thread> threads_;  // kept between launches, with their fibers
  std::span<Thread> block_;
  Thread* current_ = nullptr;
  const Grid* grid_ = nullptr;
  Order order_ = Order::forward;
};

}  // namespace reel::sim
