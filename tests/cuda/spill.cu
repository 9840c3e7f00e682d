// A planted register spill: 256 threads in each of 8 blocks leave a thread 32 registers.
__global__ void __launch_bounds__(256, 8) spills(float* data, int rounds) {
  constexpr int count = 64;
  data += threadIdx.x * count;
  float values[count];
#pragma unroll
  for (int i = 0; i < count; ++i) values[i] = data[i];
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int i = 0; i < count; ++i) values[i] *= values[(i + 1) % count];
  }
#pragma unroll
  for (int i = 0; i < count; ++i) data[i] = values[i];
}
