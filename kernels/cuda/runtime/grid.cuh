// What reel's own kernels need: the public helpers, and the back end with its fault record.
#pragma once

#include "reel/core/cuda_backend.h"
#include "reel/kernels/cuda.cuh"
