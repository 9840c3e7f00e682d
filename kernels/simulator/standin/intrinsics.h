// CUDA's built-in variables and device functions. Floating-point atomics are left out on purpose:
// their order, and so their result, changes from run to run.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include <math.h>  // NOLINT(modernize-deprecated-headers): kernels use the global overloads

#include "device.h"

namespace reel::sim {

template <class T>
concept Number = std::is_arithmetic_v<T>;

template <class T>
concept AtomicWord = std::same_as<T, int> || std::same_as<T, unsigned> ||
                     std::same_as<T, long long> || std::same_as<T, unsigned long long>;

/// `offset` counts from the start of the caller's group of `width` lanes. Outside the group, the
/// caller keeps its own value.
template <Number T>
T shuffle(unsigned mask, T value, int offset, int width) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8);
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  const int lane = position.lane;
  const int source = offset >= 0 && offset < width ? lane - lane % width + offset : lane;
  const auto bits =
      warp_exchange(WarpOperation::shuffle, mask, __builtin_bit_cast(Bits, value), source);
  return __builtin_bit_cast(T, static_cast<Bits>(bits));
}

}  // namespace reel::sim

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): CUDA's names

inline constexpr const uint3& threadIdx = reel::sim::position.thread;
inline constexpr const uint3& blockIdx = reel::sim::position.block;
inline constexpr const dim3& blockDim = reel::sim::position.block_size;
inline constexpr const dim3& gridDim = reel::sim::position.grid_size;
inline constexpr int warpSize = reel::sim::warp_size;

// Barriers.

inline void __syncthreads(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  reel::sim::block_barrier(false, file, line);
}
inline int __syncthreads_count(int vote, const char* file = __builtin_FILE(),
                               int line = __builtin_LINE()) {
  return reel::sim::block_barrier(vote != 0, file, line);
}
inline int __syncthreads_or(int vote, const char* file = __builtin_FILE(),
                            int line = __builtin_LINE()) {
  return __syncthreads_count(vote, file, line) != 0;
}
inline int __syncthreads_and(int vote, const char* file = __builtin_FILE(),
                             int line = __builtin_LINE()) {
  return __syncthreads_count(!vote, file, line) == 0;
}
inline void __syncwarp(unsigned mask = ~0u) {
  reel::sim::warp_exchange(reel::sim::WarpOperation::barrier, mask, 0, 0);
}

// Exchanges within a warp. As on a GPU, they do not order accesses to memory.

template <reel::sim::Number T>
T __shfl_sync(unsigned mask, T value, int source, int width = warpSize) {
  return reel::sim::shuffle(mask, value, source & (width - 1), width);
}
template <reel::sim::Number T>
T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  return reel::sim::shuffle(mask, value, reel::sim::position.lane % width - int(delta), width);
}
template <reel::sim::Number T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  return reel::sim::shuffle(mask, value, reel::sim::position.lane % width + int(delta), width);
}
template <reel::sim::Number T>
T __shfl_xor_sync(unsigned mask, T value, int flip, int width = warpSize) {
  const int lane = reel::sim::position.lane;
  const bool in_later_group = (lane ^ flip) / width > lane / width;
  return reel::sim::shuffle(mask, value, in_later_group ? lane : lane ^ flip, warpSize);
}
inline unsigned __ballot_sync(unsigned mask, int vote) {
  return reel::sim::warp_exchange(reel::sim::WarpOperation::ballot, mask, vote != 0, 0);
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }

// Atomics. Only one thread runs at a time; the built-ins tell the access checker what is meant.

template <reel::sim::AtomicWord T>
T atomicCAS(T* address, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
  __atomic_compare_exchange_n(address, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
}
template <reel::sim::AtomicWord T>
T atomicExch(T* address, std::type_identity_t<T> value) {
  return __atomic_exchange_n(address, value, __ATOMIC_RELAXED);
}
template <reel::sim::AtomicWord T>
T atomicAdd(T* address, std::type_identity_t<T> value) {
  return __atomic_fetch_add(address, value, __ATOMIC_RELAXED);
}
template <reel::sim::AtomicWord T>
T atomicOr(T* address, std::type_identity_t<T> value) {
  return __atomic_fetch_or(address, value, __ATOMIC_RELAXED);
}
template <reel::sim::AtomicWord T>
T atomicMin(T* address, std::type_identity_t<T> value) {
  const T old = __atomic_load_n(address, __ATOMIC_RELAXED);
  return atomicExch(address, value < old ? value : old);
}
template <reel::sim::AtomicWord T>
T atomicMax(T* address, std::type_identity_t<T> value) {
  const T old = __atomic_load_n(address, __ATOMIC_RELAXED);
  return atomicExch(address, value > old ? value : old);
}

// These bypass the caches that blocks do not share, and pass values between them. The checker takes
// them for atomics, so it does not see a missing fence.

template <reel::sim::Number T>
T __ldcg(const T* address) {
  T value;
  __atomic_load(address, &value, __ATOMIC_RELAXED);
  return value;
}
template <reel::sim::Number T>
void __stcg(T* address, std::type_identity_t<T> value) {
  __atomic_store(address, &value, __ATOMIC_RELAXED);
}
inline float4 __ldcg(const float4* from) {
  return {__ldcg(&from->x), __ldcg(&from->y), __ldcg(&from->z), __ldcg(&from->w)};
}
inline void __stcg(float4* to, float4 value) {
  __stcg(&to->x, value.x);
  __stcg(&to->y, value.y);
  __stcg(&to->z, value.z);
  __stcg(&to->w, value.w);
}
inline void __threadfence() {}

// Arithmetic and loads. CUDA's min and max prefer a number to a NaN.

template <reel::sim::Number A, reel::sim::Number B, class T = std::common_type_t<A, B>>
T min(A a, B b) {
  if constexpr (std::is_floating_point_v<T>) return fmin(T(a), T(b));
  return T(b) < T(a) ? T(b) : T(a);
}
template <reel::sim::Number A, reel::sim::Number B, class T = std::common_type_t<A, B>>
T max(A a, B b) {
  if constexpr (std::is_floating_point_v<T>) return fmax(T(a), T(b));
  return T(a) < T(b) ? T(b) : T(a);
}

inline float rsqrtf(float x) noexcept { return 1 / sqrtf(x); }
inline float rsqrt(float x) noexcept { return rsqrtf(x); }
inline double rsqrt(double x) noexcept { return 1 / sqrt(x); }

inline int __popc(unsigned x) { return std::popcount(x); }
inline int __popcll(unsigned long long x) { return std::popcount(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline unsigned __umulhi(unsigned a, unsigned b) { return std::uint64_t{a} * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return __uint128_t{a} * b >> 64;
}
inline unsigned __float_as_uint(float x) { return std::bit_cast<unsigned>(x); }
inline float __uint_as_float(unsigned x) { return std::bit_cast<float>(x); }

template <class T>
T __ldg(const T* address) {
  return *address;
}

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
