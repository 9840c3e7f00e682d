#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "device_memory.h"
#include "simulator/standin/device.h"
#include "symbols.h"
#include "traffic_counter.h"

namespace reel::sim {

enum class AccessKind : std::uint8_t { read, write, atomic };

/// Judges each load and store of a kernel that was compiled with -fsanitize=thread: where it goes,
/// and whether it races with another thread of the grid.
///
/// It takes the place of ThreadSanitizer's own library, to which blocks that take turns with the
/// same fibers and shared variables would look ordered. CUDA's rules also need no vector clocks:
/// barriers order a block or a warp, and nothing orders two blocks.
class AccessChecker {
 public:
  AccessChecker(const DeviceMemory& memory, const Symbols& symbols)
      : memory_(memory), symbols_(symbols) {}

  /// The checker of the grid that runs on this host thread, or null.
  static AccessChecker* active();
  void check(Range bytes, AccessKind kind, const void* instruction);
  TrafficCounter& traffic() { return traffic_; }

  // The scheduler reports its progress.
  void begin_grid(Range arguments);
  void end_grid();
  void begin_block() {
    order_block();
    block_start_ = now_;
  }
  void order_block() {
    traffic_.settle();
    block_barrier_ = ++now_;
  }
  void order_warp(int warp) { warp_barriers_[warp] = ++now_; }
  void switch_to(int thread, Range stack) {
    thread_ = thread;
    stack_ = stack;
  }

 private:
  using Time = std::uint32_t;  // advances at every block and barrier; 0 is never

  struct Access {
    Time time = 0;
    std::uint16_t thread = 0;
    AccessKind kind{};
  };

  /// Accesses that may race with each other. Two stand for all: if any of them is by a thread other
  /// than the next to come, one of these is.
  struct Crowd {
    Access first;
    Access other;
  };

  /// What has happened to one word or byte.
  struct History {
    Access write;
    Crowd reads;
    Crowd atomics;
  };

  /// One history for each word, until an access needs one for each byte.
  using Page = std::vector<History>;
  static constexpr std::size_t page_bytes = 1024;
  static constexpr std::size_t word_bytes = 4;

  /// An allocation or shared variable that the grid has touched.
  struct Region {
    Range range;
    bool shared = false;
    std::vector<Page> pages;
  };

  Region* find_region(Range bytes);
  [[noreturn]] void report_stray(Range bytes) const;
  static std::span<History> histories(Region& region, std::size_t offset, std::size_t size);
  void update(History& history, AccessKind kind, const Region& region) const;
  bool is_ordered(Access earlier) const;
  void require_ordered(Access earlier, AccessKind kind, const Region& region) const;

  const DeviceMemory& memory_;
  const Symbols& symbols_;
  std::vector<Region> regions_;
  TrafficCounter traffic_;
  Range arguments_;
  Range stack_;
  int thread_ = 0;
  const void* instruction_ = nullptr;

  Time now_ = 0;
  Time block_start_ = 0;
  Time block_barrier_ = 0;
  std::array<Time, 32> warp_barriers_{};
};

}  // namespace reel::sim
