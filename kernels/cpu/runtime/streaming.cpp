#include "cpu/runtime/streaming.h"

#include <algorithm>
#include <cstring>

#include <unistd.h>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

namespace reel::kernels::cpu {

#ifdef __x86_64__

bool is_worth_streaming(std::int64_t bytes) {
  // A core has only a part of a large processor's cache.
  static const auto cache =
      std::clamp<std::int64_t>(::sysconf(_SC_LEVEL3_CACHE_SIZE), 8 << 20, 32 << 20);
  return bytes >= cache;
}

void stream(void* to, const void* from, std::int64_t bytes) {
  auto* out = static_cast<std::byte*>(to);
  const auto* in = static_cast<const std::byte*>(from);
  constexpr std::int64_t size = sizeof(__m128i);
  std::int64_t at = std::min<std::int64_t>(-reinterpret_cast<std::uintptr_t>(to) % size, bytes);
  std::memcpy(out, in, at);
  for (; at + size <= bytes; at += size) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(out + at),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(in + at)));
  }
  std::memcpy(out + at, in + at, bytes - at);
}

void finish_streaming() { _mm_sfence(); }

#else

// AArch64 cores notice by themselves when whole lines are overwritten.
bool is_worth_streaming(std::int64_t) { return false; }
void stream(void* to, const void* from, std::int64_t bytes) { std::memcpy(to, from, bytes); }
void finish_streaming() {}

#endif

}  // namespace reel::kernels::cpu
