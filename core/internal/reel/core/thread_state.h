#pragma once

#include <atomic>
#include <type_traits>
#include <utility>

namespace reel {

class Capture;
class Context;
class ProgressHook;
class Tracer;

/// A thread's context, and whoever follows the work done in it. These cannot be arguments, since
/// they must reach through a user's layers, nor fields of one context, since a step may open
/// others.
struct ThreadState {
  Context* context = nullptr;
  Tracer* tracer = nullptr;
  Capture* capture = nullptr;
  ProgressHook* progress_hook = nullptr;
  /// While this is true, making a tensor throws, as it may in any case when memory runs out.
  const std::atomic<bool>* cancelled = nullptr;
  /// Parallel training and evaluation take their memory but send nothing, as in a dry run. So each
  /// rank can try a batch size by itself, and fail by itself.
  bool rehearsing = false;
};

/// Initialised statically, so that each hook costs one test while nobody listens.
inline constinit thread_local ThreadState this_thread_state;

/// Gives a variable another value while it lives.
template <class T>
class ScopedValue {
 public:
  ScopedValue(T& variable, std::type_identity_t<T> value)
      : variable_(variable), before_(std::exchange(variable, std::move(value))) {}
  ~ScopedValue() { variable_ = std::move(before_); }
  ScopedValue(const ScopedValue&) = delete;
  ScopedValue& operator=(const ScopedValue&) = delete;

 private:
  T& variable_;
  T before_;
};

/// Takes `link` out of a chain of nested objects, wherever it stands.
template <class T>
void leave_chain(T*& innermost, T* link, T* T::* outer) {
  T** at = &innermost;
  while (*at != nullptr && *at != link) at = &((*at)->*outer);
  if (*at == link) *at = link->*outer;
}

}  // namespace reel
