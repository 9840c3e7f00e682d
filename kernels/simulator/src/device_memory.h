#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "range.h"

namespace reel::sim {

/// Device and pinned memory. A device allocation is mapped as
///     [guard] [canary | data | canary] [guard]
/// and is inaccessible except to a piece of device work that has opened it. So the cost of work
/// depends on the allocations that it uses, not on how many there are.
class DeviceMemory {
 public:
  static constexpr std::size_t alignment = 256;

  void* allocate(std::size_t bytes);
  void release(void* data);
  void* allocate_pinned(std::size_t bytes);
  void release_pinned(void* data);

  std::size_t capacity() const { return capacity_; }
  std::size_t available() const { return used_ < capacity_ ? capacity_ - used_ : 0; }
  void set_capacity(std::size_t bytes) { capacity_ = bytes; }

  /// The live allocation that holds all of `part`.
  std::optional<Range> find_device(Range part) const;
  std::optional<Range> find_pinned(Range part) const;

  enum class Place : std::uint8_t { elsewhere, inside, beside, freed };
  Place locate(const void* address) const;

  /// Diagnoses `part` unless one live device allocation holds it.
  void require_device(Range part, std::string_view what) const;

  /// Makes the allocation at `address` accessible. False if there is none, or it is open already.
  bool open(const void* address);
  /// Closes what is open, and blames `work` for any damaged canary.
  void close_all(std::string_view work);

 private:
  struct Allocation {
    Range mapping;
    Range pages;
    Range data;
    bool filled = false;
    bool open = false;
  };

  static void fill(Allocation& allocation);
  void quarantine(Range mapping);

  std::map<const void*, Allocation> allocations_;  // by the start of the mapping
  std::map<const void*, Range> pinned_;
  std::vector<Allocation*> open_;
  std::deque<Range> freed_;  // kept mapped for a while, so that stale pointers fault
  std::size_t capacity_ = std::size_t{4} << 30;
  std::size_t used_ = 0;
};

}  // namespace reel::sim
