// Stores that pass the caches by. An ordinary store first reads its line from memory, which adds
// half to the traffic of a copy.
#pragma once

#include <cstddef>
#include <cstdint>

namespace reel::kernels::cpu {

/// Whether a result is too large for whoever reads it next to find it in a cache.
bool is_worth_streaming(std::int64_t bytes);

/// Like memcpy. Other threads are sure to see the bytes only after finish_streaming().
void stream(void* to, const void* from, std::int64_t bytes);
void finish_streaming();

}  // namespace reel::kernels::cpu
