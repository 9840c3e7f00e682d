#pragma once

#include <utility>

namespace reel::kernels {

/// While it lives, its thread calls run() after each task of a CPU kernel. That keeps transfers
/// moving through a long kernel without a thread of their own, while the kernel's other threads
/// take over the tasks.
class Errand {
 public:
  Errand() : outer_(std::exchange(current_, this)) {}
  virtual ~Errand() { current_ = outer_; }
  Errand(const Errand&) = delete;
  Errand& operator=(const Errand&) = delete;

  /// Null if the thread has none.
  static Errand* current() { return current_; }

  /// Should be quick when there is nothing to do. It may not allocate tensors or start threads.
  virtual void run() noexcept = 0;

 private:
  static inline constinit thread_local Errand* current_ = nullptr;
  Errand* outer_;
};

}  // namespace reel::kernels
