#include "fiber.h"

#include <memory>
#include <utility>

#include <boost/context/protected_fixedsize_stack.hpp>

#include "sanitizers.h"

namespace reel::sim {

namespace context = boost::context;

// Room for several copies of the largest parameter list. Untouched pages cost nothing.
constexpr std::size_t stack_bytes = 256 << 10;

Fiber::Fiber(std::function<void()> body, int serial) {
  context::protected_fixedsize_stack allocator(stack_bytes);
  const context::stack_context stack = allocator.allocate();
  stack_ = Range(static_cast<std::byte*>(stack.sp) - stack.size, stack.size);

  const std::size_t skew = serial % 16 * 256;
  const context::preallocated place(stack_.end() - skew, stack.size - skew, stack);
  self_ = context::fiber(std::allocator_arg, place, allocator,
                         [this, run = std::move(body)](context::fiber&& caller) {
                           caller_ = std::move(caller);
                           arrive();
                           run();
                           return std::move(caller_);
                         });
}

void Fiber::resume() {
  void* fake_stack = nullptr;
  if (has_asan()) __sanitizer_start_switch_fiber(&fake_stack, stack_.begin, stack_.size);
  self_ = std::move(self_).resume();
  if (has_asan()) __sanitizer_finish_switch_fiber(fake_stack, nullptr, nullptr);
}

void Fiber::yield() {
  if (has_asan()) __sanitizer_start_switch_fiber(&fake_stack_, caller_stack_, caller_stack_size_);
  caller_ = std::move(caller_).resume();
  arrive();
}

void Fiber::arrive() {
  if (has_asan()) __sanitizer_finish_switch_fiber(fake_stack_, &caller_stack_, &caller_stack_size_);
}

}  // namespace reel::sim
