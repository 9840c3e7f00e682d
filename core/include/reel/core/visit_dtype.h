#pragma once

#include <cstdint>

#include "reel/core/dtype.h"

namespace reel {

namespace detail {
[[noreturn]] void fail_not_floating(DType dtype);
}

/// Calls `body(T{})` with the C++ type of a floating-point dtype. Any other is an error.
template <class Body>
decltype(auto) visit_floating(DType dtype, const Body& body) {
  if (dtype == DType::float32) return body(float{});
  if (dtype == DType::float64) return body(double{});
  detail::fail_not_floating(dtype);
}

/// Calls `body(T{})` with the C++ type of any dtype.
template <class Body>
decltype(auto) visit_dtype(DType dtype, const Body& body) {
  switch (dtype) {
    case DType::int32: return body(std::int32_t{});
    case DType::int64: return body(std::int64_t{});
    case DType::uint8: return body(std::uint8_t{});
    case DType::boolean: return body(bool{});
    default: return visit_floating(dtype, body);
  }
}

}  // namespace reel
