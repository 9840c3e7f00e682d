#pragma once

#include <atomic>
#include <exception>

#include "reel/core/error.h"

namespace reel {

/// Lets another thread end this one's computation. While it lives and `flag` is true, making a
/// tensor throws, which code must be ready for in any case, since memory may run out.
class CancelWhen {
 public:
  explicit CancelWhen(const std::atomic<bool>& flag) { current = &flag; }
  ~CancelWhen() { current = outer_; }
  CancelWhen(const CancelWhen&) = delete;
  CancelWhen& operator=(const CancelWhen&) = delete;

  static void check() {
    if (current != nullptr && *current && std::uncaught_exceptions() == 0) {
      throw Error("the computation was cancelled");
    }
  }

 private:
  static inline thread_local const std::atomic<bool>* current = nullptr;
  const std::atomic<bool>* outer_ = current;
};

}  // namespace reel
