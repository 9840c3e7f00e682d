#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>

namespace reel {

/// The type of a tensor's elements. Only float32 and float64 have gradients. PyTorch: torch.dtype
enum class DType : std::uint8_t { float32, float64, int32, int64, uint8, boolean };

/// The DType that stores a T.
template <class T>
constexpr DType dtype_of() {
  if constexpr (std::is_const_v<T>) {
    return dtype_of<std::remove_const_t<T>>();
  } else if constexpr (std::is_same_v<T, float>) {
    return DType::float32;
  } else if constexpr (std::is_same_v<T, double>) {
    return DType::float64;
  } else if constexpr (std::is_same_v<T, std::int32_t>) {
    return DType::int32;
  } else if constexpr (std::is_same_v<T, std::int64_t>) {
    return DType::int64;
  } else if constexpr (std::is_same_v<T, std::uint8_t>) {
    return DType::uint8;
  } else {
    static_assert(std::is_same_v<T, bool>, "no DType stores this type");
    return DType::boolean;
  }
}

/// float32 or float64.
constexpr bool is_floating(DType dtype) {
  return dtype == DType::float32 || dtype == DType::float64;
}

/// Bytes in one element.
std::int64_t size_of(DType dtype);

/// The enumerator's name.
std::string_view to_string(DType dtype);

}  // namespace reel
