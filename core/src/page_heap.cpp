#include "page_heap.h"

#include <iterator>

#include <sys/mman.h>

namespace reel {

void* PageHeap::allocate(std::int64_t size) {
  void* mapped =
      mmap(nullptr, size + least_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  // Mappings grow downwards, so the highest aligned block may touch the one before it.
  const auto after =
      static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(mapped) % least_size);
  std::byte* block = static_cast<std::byte*>(mapped) + least_size - after;
  munmap(mapped, least_size - after);
  if (after > 0) munmap(block + size, after);
  madvise(block, size, MADV_HUGEPAGE);
  return block;
}

void* PageHeap::take(std::int64_t size) {
  auto best = free_.end();
  for (auto run = free_.begin(); run != free_.end(); ++run) {
    if (run->second >= size && (best == free_.end() || run->second < best->second)) best = run;
  }
  if (best == free_.end()) return nullptr;
  const auto [block, length] = *best;
  free_.erase(best);
  if (length > size) free_.emplace(block + size, length - size);
  return block;
}

void PageHeap::give_back(void* block, std::int64_t size) {
  const auto join_to_next = [&](auto run) {
    const auto next = std::next(run);
    if (next == free_.end() || run->first + run->second != next->first) return;
    run->second += next->second;
    free_.erase(next);
  };
  const auto run = free_.emplace(static_cast<std::byte*>(block), size).first;
  join_to_next(run);
  if (run != free_.begin()) join_to_next(std::prev(run));
}

void PageHeap::release() noexcept {
  for (const auto& [block, size] : free_) munmap(block, size);
  free_.clear();
}

}  // namespace reel
