#pragma once

#include <cstdint>
#include <limits>
#include <string>

#include "reel/core/device.h"

namespace reel {

/// What differs between devices, kernels aside: memory, copies and waiting.
class Backend {
 public:
  Backend() = default;
  virtual ~Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;

  virtual std::string description() const = 0;

  /// Null when the device is full. Aligned to 64 bytes at least.
  virtual void* allocate(std::int64_t bytes) = 0;
  virtual void release(void* block) noexcept = 0;
  /// What the device could still give.
  virtual std::int64_t free_bytes() const { return std::numeric_limits<std::int64_t>::max(); }

  /// `host` may be reused as soon as this returns.
  virtual void upload(void* to, const void* host, std::int64_t bytes) = 0;
  /// Waits, like wait().
  virtual void download(void* host, const void* from, std::int64_t bytes) = 0;

  /// Returns when all queued work is done, and throws the first fault that it recorded.
  virtual void wait() {}
  /// Waits and reports nothing; for destructors.
  virtual void finish() noexcept {}
};

/// The current context's back end for `device`, made at first use.
Backend& backend_of(Device device);

}  // namespace reel
