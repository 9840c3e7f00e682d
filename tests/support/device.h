// The settings that let one set of tests serve the CPU, the CUDA simulator and a real GPU.
#pragma once

#include <cstdlib>
#include <string_view>

#include "reel/core/context.h"

namespace reel::testing {

/// REEL_TEST_DEVICE, or else the CPU.
inline Device test_device() {
  const char* name = std::getenv("REEL_TEST_DEVICE");
  return Device::parse(name == nullptr ? "cpu" : name);
}

/// REEL_TEST_EXACT_MEMORY=1 gives each tensor an allocation of its own, for memory checkers.
inline ContextOptions test_context(int threads = 1) {
  const char* exact = std::getenv("REEL_TEST_EXACT_MEMORY");
  return {.threads = threads, .reuse_memory = exact == nullptr || std::string_view(exact) != "1"};
}

}  // namespace reel::testing
