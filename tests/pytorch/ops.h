#pragma once

#include <array>
#include <span>

#include "reel/autograd/var.h"

namespace reel::testing {

/// Those that an op does not take are undefined.
using Operands = std::array<Var, 5>;

/// Its operands and results are in the fixture of the same name.
struct Op {
  const char* name;
  Var (*call)(const Operands&);
};

/// Every public op, with its options.
std::span<const Op> public_ops();

}  // namespace reel::testing
