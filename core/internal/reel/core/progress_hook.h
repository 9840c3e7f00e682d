#pragma once

#include "reel/core/thread_state.h"

namespace reel {

/// While it lives, its thread calls poll() after each task of a CPU kernel. That keeps transfers
/// moving through a long kernel without a thread of their own, while the kernel's other threads
/// take over the tasks.
class ProgressHook {
 public:
  virtual ~ProgressHook() = default;

  /// Should be quick when there is nothing to do. It may not allocate tensors or start threads.
  virtual void poll() noexcept = 0;

 private:
  ScopedValue<ProgressHook*> installed_{this_thread_state.progress_hook, this};
};

}  // namespace reel
