#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

namespace reel {

/// The large blocks of a CPU's pool. Free ones are split and joined, so that the activations which
/// backward lets go of serve its gradients, whatever their sizes. Sizes are whole pages.
class PageHeap {
 public:
  /// A huge page. Those spare the TLB when a kernel walks down the columns of a large matrix.
  static constexpr std::int64_t least_size = 2 << 20;

  PageHeap() = default;
  ~PageHeap() { release(); }
  PageHeap(const PageHeap&) = delete;
  PageHeap& operator=(const PageHeap&) = delete;

  /// New pages; null if the system has none.
  static void* allocate(std::int64_t size);
  /// From the shortest free run that is long enough; null if there is none.
  void* take(std::int64_t size);
  void give_back(void* block, std::int64_t size);
  /// Returns the free runs to the system.
  void release() noexcept;

  const std::map<std::byte*, std::int64_t>& free_runs() const { return free_; }

 private:
  std::map<std::byte*, std::int64_t> free_;
};

}  // namespace reel
