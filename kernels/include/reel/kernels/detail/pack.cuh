#pragma once

#include <cstdint>

#include <cuda_runtime.h>

namespace reel::kernels::gpu {

inline constexpr int widest_access_bytes = 16;

/// Neighbouring elements that a thread loads or stores with one instruction.
template <class T, int Size = widest_access_bytes / sizeof(T)>
struct alignas(Size * sizeof(T)) Pack {
  static constexpr int size = Size;
  T values[Size];
};

template <int Size, class T>
__device__ __forceinline__ Pack<T, Size> load(const T* from) {
  return *reinterpret_cast<const Pack<T, Size>*>(from);
}

template <class T, int Size>
__device__ __forceinline__ void store(T* to, const Pack<T, Size>& pack) {
  *reinterpret_cast<Pack<T, Size>*>(to) = pack;
}

/// Whether the widest packs may be accessed at this address.
inline bool is_pack_aligned(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) % widest_access_bytes == 0;
}

}  // namespace reel::kernels::gpu
