#include "reel/core/dtype.h"

#include <cmath>
#include <limits>

#include "reel/core/fail.h"
#include "reel/core/holds.h"
#include "reel/core/visit_dtype.h"

namespace reel {

std::int64_t size_of(DType dtype) {
  return visit_dtype(dtype, []<class T>(T) { return std::int64_t{sizeof(T)}; });
}

std::string_view to_string(DType dtype) {
  switch (dtype) {
    case DType::float32: return "float32";
    case DType::float64: return "float64";
    case DType::int32: return "int32";
    case DType::int64: return "int64";
    case DType::uint8: return "uint8";
    case DType::boolean: return "bool";
  }
  return "unknown";
}

bool holds(DType dtype, double value) {
  return is_floating(dtype) || visit_dtype(dtype, [value]<class T>(T) {
           using Limits = std::numeric_limits<T>;
           return value == std::floor(value) && value >= double(Limits::lowest()) &&
                  value < std::ldexp(1.0, Limits::digits);
         });
}

void detail::fail_not_floating(DType dtype) {
  fail("expected float32 or float64, got {}", to_string(dtype));
}

}  // namespace reel
