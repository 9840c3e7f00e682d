#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <mutex>

#include "reel/core/context.h"
#include "reel/kernels/cpu.h"

namespace reel {

/// Calls `body` with each number below `count`, on the context's threads. If any calls throw, the
/// later ones are skipped, and the error is that of the lowest number.
template <class Body>
void for_each_file(std::int64_t count, const Body& body) {
  std::atomic<std::int64_t> failed_at = count;
  std::exception_ptr failure;
  std::mutex mutex;
  kernels::cpu::parallel_for(Context::current().threads(), count, [&](std::int64_t i, int) {
    try {
      if (i < failed_at) body(i);
    } catch (...) {
      const std::scoped_lock lock(mutex);
      if (i < failed_at) {
        failed_at = i;
        failure = std::current_exception();
      }
    }
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace reel
