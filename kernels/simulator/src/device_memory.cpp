#include "device_memory.h"

#include <algorithm>
#include <cstdlib>
#include <iterator>

#include <sys/mman.h>
#include <unistd.h>

#include "diagnosis.h"
#include "sanitizers.h"

namespace reel::sim {
namespace {

constexpr std::size_t guard_bytes = 64 << 10;
constexpr std::size_t quarantine_length = 4096;
constexpr std::byte canary{0xfd};  // -4e37 as a float: a stray read spoils any sum

std::size_t round_up(std::size_t n, std::size_t step) { return (n + step - 1) / step * step; }

/// Maps inaccessible, empty pages; over `place` if that is given.
void* reserve(void* place, std::size_t bytes) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (place ? MAP_FIXED : 0);
  void* mapping = mmap(place, bytes, PROT_NONE, flags, -1, 0);
  if (mapping == MAP_FAILED) diagnose("the host cannot map {} bytes of device memory", bytes);
  return mapping;
}

void protect(Range pages, int access) {
  if (mprotect(pages.begin, pages.size, access) != 0) diagnose("the host has run out of mappings");
}

/// A plain loop: ASan would object to memcmp on poisoned bytes.
bool holds_canary(const std::byte* begin, const std::byte* end) {
  std::byte difference{};
  for (const std::byte* at = begin; at != end; ++at) difference |= *at ^ canary;
  return difference == std::byte{};
}

/// The value with the last key that is not above `address`.
template <class Map>
auto* at_or_before(Map& map, const void* address) {
  const auto after = map.upper_bound(address);
  return after == map.begin() ? nullptr : &std::prev(after)->second;
}

}  // namespace

void* DeviceMemory::allocate(std::size_t bytes) {
  if (bytes > available()) throw Refusal{cudaErrorMemoryAllocation};
  if (bytes == 0) return nullptr;
  const std::size_t page_bytes = round_up(bytes, getpagesize());
  const std::size_t mapped_bytes = page_bytes + 2 * guard_bytes;
  const Range mapping(reserve(nullptr, mapped_bytes), mapped_bytes);
  const Range pages(mapping.begin + guard_bytes, page_bytes);
  const Range data(pages.end() - round_up(bytes, alignment), bytes);
  allocations_[mapping.begin] = {mapping, pages, data};
  used_ += bytes;
  return data.begin;
}

void DeviceMemory::release(void* data) {
  const Allocation* allocation = at_or_before(allocations_, data);
  if (!allocation || allocation->data.begin != data) {
    diagnose("cudaFree of {}, which is not the start of a live device allocation", data);
  }
  const Range mapping = allocation->mapping;
  used_ -= allocation->data.size;
  if (has_asan()) __asan_unpoison_memory_region(allocation->pages.begin, allocation->pages.size);
  allocations_.erase(mapping.begin);
  quarantine(mapping);
}

void DeviceMemory::quarantine(Range mapping) {
  reserve(mapping.begin, mapping.size);
  freed_.push_back(mapping);
  if (freed_.size() <= quarantine_length) return;
  munmap(freed_.front().begin, freed_.front().size);
  freed_.pop_front();
}

void* DeviceMemory::allocate_pinned(std::size_t bytes) {
  if (bytes == 0) return nullptr;
  void* data = nullptr;
  if (posix_memalign(&data, alignment, bytes) != 0) throw Refusal{cudaErrorMemoryAllocation};
  const Range range(data, bytes);
  std::fill(range.begin, range.end(), unset_byte);
  pinned_[data] = range;
  return data;
}

void DeviceMemory::release_pinned(void* data) {
  if (pinned_.erase(data) == 0) {
    diagnose("cudaFreeHost of {}, which is not the start of a live pinned allocation", data);
  }
  std::free(data);
}

std::optional<Range> DeviceMemory::find_device(Range part) const {
  const Allocation* allocation = at_or_before(allocations_, part.begin);
  if (allocation && allocation->data.contains(part)) return allocation->data;
  return std::nullopt;
}

std::optional<Range> DeviceMemory::find_pinned(Range part) const {
  const Range* range = at_or_before(pinned_, part.begin);
  if (range && range->contains(part)) return *range;
  return std::nullopt;
}

DeviceMemory::Place DeviceMemory::locate(const void* address) const {
  const Range byte(address, 1);
  const Allocation* allocation = at_or_before(allocations_, address);
  if (allocation && allocation->mapping.contains(byte)) {
    return allocation->data.contains(byte) ? Place::inside : Place::beside;
  }
  const bool freed = std::ranges::any_of(freed_, [&](Range old) { return old.contains(byte); });
  return freed ? Place::freed : Place::elsewhere;
}

void DeviceMemory::require_device(Range part, std::string_view what) const {
  if (find_device(part)) return;
  switch (locate(part.begin)) {
    case Place::inside:
    case Place::beside:
      diagnose("{} ({} bytes) runs outside its device allocation", what, part.size);
    case Place::freed: diagnose("{} is in freed device memory", what);
    case Place::elsewhere: diagnose("{} is not in device memory", what);
  }
}

bool DeviceMemory::open(const void* address) {
  Allocation* allocation = at_or_before(allocations_, address);
  if (!allocation || allocation->open || !allocation->pages.contains({address, 1})) return false;
  protect(allocation->pages, PROT_READ | PROT_WRITE);
  if (!allocation->filled) fill(*allocation);
  allocation->open = true;
  open_.push_back(allocation);
  return true;
}

void DeviceMemory::fill(Allocation& allocation) {
  const Range pages = allocation.pages;
  const Range data = allocation.data;
  std::fill(pages.begin, data.begin, canary);
  std::fill(data.begin, data.end(), unset_byte);
  std::fill(data.end(), pages.end(), canary);
  if (has_asan()) {
    __asan_poison_memory_region(pages.begin, data.begin - pages.begin);
    __asan_poison_memory_region(data.end(), pages.end() - data.end());
  }
  allocation.filled = true;
}

void DeviceMemory::close_all(std::string_view work) {
  for (Allocation* allocation : open_) {
    const Range pages = allocation->pages;
    const Range data = allocation->data;
    if (!holds_canary(pages.begin, data.begin) || !holds_canary(data.end(), pages.end())) {
      diagnose("{} wrote outside a device allocation of {} bytes", work, data.size);
    }
    protect(pages, PROT_NONE);
    allocation->open = false;
  }
  open_.clear();
}

}  // namespace reel::sim
