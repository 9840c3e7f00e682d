#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "reel/core/backend.h"
#include "reel/core/context.h"

#include "page_heap.h"

namespace reel {

class Reservation;

/// Keeps freed blocks by size class, so that a repeated step takes nothing from the system.
/// Locked, because the last owner of a tensor may be another thread.
class Pool {
 public:
  Pool(Device device, std::unique_ptr<Backend> backend, const ContextOptions& options);
  ~Pool();
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  Device device() const { return device_; }
  Backend& backend() const { return *backend_; }
  /// Only before the first block is taken.
  void replace_backend(std::unique_ptr<Backend> backend) { backend_ = std::move(backend); }

  /// Null for zero bytes. Throws OutOfMemory.
  void* take(std::int64_t bytes);
  void give_back(void* block, std::int64_t bytes) noexcept;

  MemoryUse use() const;
  void reset_peak();
  void poison_cached();

 private:
  friend class Reservation;

  std::int64_t rounded(std::int64_t bytes) const;
  bool is_paged(std::int64_t size) const;
  void* take_cached(std::int64_t size);
  void* take_from_system(std::int64_t size);
  void release_cached() noexcept;
  void release_reserved() noexcept;

  Device device_;
  std::unique_ptr<Backend> backend_;
  std::int64_t limit_;
  bool reuse_;

  mutable std::mutex mutex_;
  std::unordered_map<std::int64_t, std::vector<void*>> cached_;
  PageHeap pages_;
  MemoryUse use_;
  std::vector<Reservation*> reservations_;
  Reservation* watcher_ = nullptr;  // of a step that is being captured
  std::int64_t reserved_ = 0;       // of use_.cached
};

/// Keeps a graph's temporary blocks from other tensors between its replays. They count as cached,
/// not as live, so replaying changes no peak; and if memory runs short the pool takes them back.
class Reservation {
 public:
  /// Watches what the pool gives out from now on. Meanwhile it frees nothing unless it must.
  explicit Reservation(std::shared_ptr<Pool> pool);
  ~Reservation();
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;

  /// Stops watching, and reserves the blocks that were taken and have come back.
  void settle();

  Pool& pool() const { return *pool_; }
  /// Whether the pool has taken the blocks back.
  bool is_lost() const { return is_lost_; }
  /// For a replay: raises the pool's peak as the step itself would.
  void count_in_peak() const;

 private:
  friend class Pool;
  void give_back();

  std::shared_ptr<Pool> pool_;
  std::unordered_set<void*> taken_;
  std::vector<std::pair<void*, std::int64_t>> blocks_;  // with their sizes
  std::int64_t live_before_ = 0, most_live_ = 0;
  bool is_lost_ = false;
};

/// The current context's pool for `device`, made at first use.
const std::shared_ptr<Pool>& pool_of(Device device);

/// A block that tensors share. It keeps its pool alive.
class Storage {
 public:
  Storage(std::shared_ptr<Pool> pool, std::int64_t bytes)
      : pool_(std::move(pool)), bytes_(bytes), block_(pool_->take(bytes)) {}
  ~Storage() { pool_->give_back(block_, bytes_); }
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  std::byte* data() const { return static_cast<std::byte*>(block_); }
  std::int64_t bytes() const { return bytes_; }

 private:
  std::shared_ptr<Pool> pool_;
  std::int64_t bytes_;
  void* block_;
};

}  // namespace reel
