#pragma once

#include <fmt/format.h>

#include "reel/core/error.h"

namespace reel {

/// Throws an Error with a formatted message. Not for .cu files: nvcc cannot compile fmt 9.
template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace reel
