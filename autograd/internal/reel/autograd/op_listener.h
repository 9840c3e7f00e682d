#pragma once

#include <span>
#include <string_view>

#include "reel/autograd/var.h"

namespace reel {

/// Hears of each op that its thread records while it lives, with or without a tape.
class OpListener {
 public:
  OpListener();
  virtual ~OpListener();
  OpListener(const OpListener&) = delete;
  OpListener& operator=(const OpListener&) = delete;

  /// An input may be undefined.
  virtual void heard(std::string_view op, const Tensor& output, std::span<const Var> inputs) = 0;

 private:
  OpListener* outer_;
};

}  // namespace reel
