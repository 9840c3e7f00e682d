#include "pool.h"

#include <algorithm>
#include <bit>
#include <limits>

#include <fmt/format.h>

#include "reel/core/error.h"
#include "reel/core/integers.h"
#include "reel/core/poison.h"
#include "reel/core/units.h"

namespace reel {
namespace {

constexpr std::int64_t least_hoard = 64 << 20;

}  // namespace

Pool::Pool(Device device, std::unique_ptr<Backend> backend, const ContextOptions& options)
    : device_(device),
      backend_(std::move(backend)),
      // A dry run must get to the end to tell how much is needed.
      limit_(options.memory_limit == 0 || device.is_dry_run()
                 ? std::numeric_limits<std::int64_t>::max()
                 : options.memory_limit),
      reuse_(options.reuse_memory) {}

Pool::~Pool() { release_cached(); }

// Sixteen classes for each doubling, so the classes waste at most 6.25% of a large block.
std::int64_t Pool::rounded(std::int64_t bytes) const {
  if (!reuse_) return bytes;
  const auto step = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(bytes)));
  // cudaMalloc gives a block of over 1 MiB whole pages of 2 MiB.
  const std::int64_t page = device_.is_cuda() && bytes > (1 << 20) ? 2 << 20 : 256;
  return round_up(bytes, std::max(page, step / 16));
}

bool Pool::is_paged(std::int64_t size) const {
  return size >= PageHeap::least_size && reuse_ && device_.is_cpu() && !device_.is_dry_run();
}

void* Pool::take_cached(std::int64_t size) {
  if (is_paged(size)) return pages_.take(size);
  const auto found = cached_.find(size);
  if (found == cached_.end() || found->second.empty()) return nullptr;
  void* block = found->second.back();  // the most recently used is the likeliest to be in cache
  found->second.pop_back();
  return block;
}

void* Pool::take(std::int64_t bytes) {
  if (bytes == 0) return nullptr;
  const std::int64_t size = rounded(bytes);
  const std::scoped_lock lock(mutex_);
  void* block = reuse_ ? take_cached(size) : nullptr;
  if (block != nullptr) {
    use_.cached -= size;
  } else {
    block = take_from_system(size);
  }
  use_.live += size;
  use_.peak = std::max(use_.peak, use_.live);
  if (watcher_ != nullptr) {
    watcher_->taken_.insert(block);
    watcher_->most_live_ = std::max(watcher_->most_live_, use_.live);
  }
  return block;
}

void* Pool::take_from_system(std::int64_t size) {
  const auto out_of_memory = [&](const std::string& reason) {
    return OutOfMemory(
        fmt::format("out of memory on {}: {} more is needed with {} in use, and {}",
                    to_string(device_), format_bytes(size), format_bytes(use_.live), reason),
        use_.live + size);
  };
  if (size > limit_ - use_.live) throw out_of_memory("the limit is " + format_bytes(limit_));
  // Sizes that keep changing, as a shrinking batch's do, leave blocks that are never asked for
  // again.
  const bool hoarding = reuse_ && use_.cached - reserved_ > std::max(2 * use_.peak, least_hoard);
  // A machine that runs out does not refuse a block: it kills the process.
  const bool crowding = device_.is_cpu() && use_.cached > least_hoard &&
                        backend_->free_bytes() - size < use_.cached / 16;
  const auto passes_limit = [&] { return size > limit_ - use_.live - use_.cached; };
  if (hoarding || crowding || passes_limit()) release_cached();
  if (passes_limit()) release_reserved();

  const auto allocate = [&] {
    return is_paged(size) ? PageHeap::allocate(size) : backend_->allocate(size);
  };
  void* block = allocate();
  for (const auto make_room : {&Pool::release_cached, &Pool::release_reserved}) {
    if (block != nullptr) break;
    (this->*make_room)();
    block = allocate();
  }
  if (block == nullptr) throw out_of_memory("the device has no more");
  ++use_.system_allocations;
  return block;
}

void Pool::give_back(void* block, std::int64_t bytes) noexcept {
  if (block == nullptr) return;
  const std::int64_t size = rounded(bytes);
  const std::scoped_lock lock(mutex_);
  use_.live -= size;
  if (!reuse_ && watcher_ == nullptr) return backend_->release(block);
  use_.cached += size;
  if (is_paged(size)) return pages_.give_back(block, size);
  cached_[size].push_back(block);
}

void Pool::release_cached() noexcept {
  for (const auto& [size, blocks] : cached_) {
    for (void* block : blocks) backend_->release(block);
  }
  cached_.clear();
  pages_.release();
  use_.cached = reserved_;
}

void Pool::release_reserved() noexcept {
  for (Reservation* reservation : reservations_) reservation->give_back();
  release_cached();
}

MemoryUse Pool::use() const {
  const std::scoped_lock lock(mutex_);
  return use_;
}

void Pool::poison_cached() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [size, blocks] : cached_) {
    const std::vector<std::uint8_t> ones(size, 0xFF);
    for (void* block : blocks) backend_->upload(block, ones.data(), size);
  }
  for (const auto& [block, size] : pages_.free_runs()) std::fill_n(block, size, std::byte{0xFF});
}

void poison_cached_memory(Device device) { pool_of(device)->poison_cached(); }

void Pool::reset_peak() {
  const std::scoped_lock lock(mutex_);
  use_.peak = use_.live;
}

}  // namespace reel
