// This program must fail to link with the simulator, rather than reach the real runtime.

#include <cuda_runtime_api.h>

int main() { return cudaDeviceReset(); }
