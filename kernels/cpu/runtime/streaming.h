// Stores that pass the caches by. An ordinary store first reads its line from memory, which adds
// half to the traffic of a copy.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace reel::kernels::cpu {

/// Whether a result is too large for whoever reads it next to find it in a cache.
bool is_worth_streaming(std::int64_t bytes);

/// Like memcpy. Other threads are sure to see the bytes only after finish_streaming().
void stream(void* to, const void* from, std::int64_t bytes);
void finish_streaming();

/// For a kernel whose long pauses between reads the hardware would not see through. It may go past
/// the end of an array.
inline void prefetch(const void* first, std::int64_t bytes) {
  for (std::int64_t at = 0; at < bytes; at += 64)
    __builtin_prefetch(static_cast<const char*>(first) + at, 0, 2);
}

/// Has `make(to, first, count)` make `rows` rows of `out`, which are contiguous. If it `streams`,
/// they go a few at a time through a buffer, unless they are too long for that.
template <class T, class Make>
void write_rows(bool streams, T* out, std::int64_t rows, std::int64_t length, const Make& make) {
  constexpr std::int64_t room = 2048;
  constexpr std::int64_t enough = 512;
  const bool is_buffered = streams && length > 0 && length <= room;
  const std::int64_t step = is_buffered ? (enough + length - 1) / length : rows;
  alignas(64) T buffer[room];
  for (std::int64_t row = 0; row < rows; row += step) {
    const std::int64_t count = std::min(step, rows - row);
    make(is_buffered ? buffer : out, row, count);
    if (is_buffered) stream(out + row * length, buffer, count * length * sizeof(T));
  }
  if (is_buffered) finish_streaming();
}

}  // namespace reel::kernels::cpu
