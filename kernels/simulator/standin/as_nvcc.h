// Comes first in a file that serves both compilers, and asks __CUDACC__ which one it has.
#pragma once

#include "cuda_runtime.h"

#define __CUDACC__  // NOLINT(bugprone-reserved-identifier, readability-identifier-naming)
#define REEL_SIMULATED
