#pragma once

#include <functional>

#include <gtest/gtest.h>

#include "reel/core/device.h"
#include "reel/kernels/simd.h"

namespace reel::testing {

/// Runs `body` on every SIMD target of this processor, or once if `device` is a GPU. A failure
/// ends the round, since the other targets would mostly repeat it.
inline void for_each_target(Device device, const std::function<void()>& body) {
  if (!device.is_cpu()) {
    body();
    return;
  }
  const auto targets = kernels::simd_targets();
  for (const auto& target : targets) {
    SCOPED_TRACE(target);
    kernels::use_simd_target(target);
    EXPECT_NO_THROW(body());
    if (::testing::Test::HasFailure()) break;
  }
  kernels::use_simd_target(targets.front());
}

}  // namespace reel::testing
