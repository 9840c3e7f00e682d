#pragma once

// REEL_HOST_DEVICE marks a function that both CPU code and CUDA kernels call.
#ifdef __CUDACC__
#define REEL_HOST_DEVICE __host__ __device__
#else
#define REEL_HOST_DEVICE
#endif
