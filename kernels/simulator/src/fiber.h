#pragma once

#include <functional>

#include <boost/context/fiber.hpp>

#include "range.h"

namespace reel::sim {

/// A function with a stack of its own, which it can leave and come back to. It never returns.
class Fiber {
 public:
  /// Fibers with consecutive `serial` numbers use different cache sets.
  Fiber(std::function<void()> body, int serial);

  void resume();  ///< from outside: runs until the body yields
  void yield();   ///< from inside
  Range stack() const { return stack_; }

 private:
  void arrive();

  Range stack_;
  boost::context::fiber self_;
  boost::context::fiber caller_;

  // ASan must be told of each change of stack.
  void* fake_stack_ = nullptr;
  const void* caller_stack_ = nullptr;
  std::size_t caller_stack_size_ = 0;
};

}  // namespace reel::sim
