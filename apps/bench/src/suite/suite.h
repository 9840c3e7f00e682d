#pragma once

#include "reel/nn/benchmark.h"

namespace reel::bench {

// The two that the others are held to.
void fma_ceiling(Bench& bench);
void memory_bandwidth(Bench& bench);

void register_linalg();
void register_products();
void register_streams();

}  // namespace reel::bench
