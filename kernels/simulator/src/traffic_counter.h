#pragma once

#include <cstdint>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "range.h"
#include "simulator/queries.h"

namespace reel::sim {

/// Counts what a grid's accesses would cost a GPU. Lanes run one after another here, so those of a
/// warp are taken to make an access together if it is their nth by one instruction since a barrier.
class TrafficCounter {
 public:
  bool is_on = false;

  void add(Range bytes, bool shared, int thread, const void* instruction);
  /// A fragment's bytes in shared memory, of which `lines` runs `stride` apart go in one pass.
  void add_fragment(std::size_t bytes, int lines, std::size_t stride);
  /// At a barrier, and at the end of a block.
  void settle();
  Traffic take() { return std::exchange(total_, {}); }

 private:
  struct Request {
    bool shared = false;
    std::vector<std::pair<int, Range>> lanes;
  };

  void count_sectors(const Request& request);
  void count_passes(const Request& request);

  std::map<std::pair<int, const void*>, int> times_;               // by thread and instruction
  std::map<std::tuple<int, const void*, int>, Request> requests_;  // by warp, instruction and time
  Traffic total_;
};

}  // namespace reel::sim
