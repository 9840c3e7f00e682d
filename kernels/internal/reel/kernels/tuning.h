#pragma once

#include <cstdint>
#include <string_view>

namespace reel::kernels {

/// The thresholds between CUDA kernels. docs/internals/cuda.md tells what each decides.
struct CudaTuning {
  std::int64_t small_gemm_terms = 1 << 23;
  std::int64_t small_gemm_depth = 256;
  std::int64_t narrow_tile_columns = 16;
  std::int64_t wide_tile_blocks = 96;
  std::int64_t split_threads = 1 << 16;
  std::int64_t split_depth = 256;
  std::int64_t pointwise_blas_channels = 128;
  std::int64_t bf16_blas_side = 512;
  std::int64_t conv_launch_elements = 1 << 30;

  /// From "name=value,name=value". Throws for an unknown name, or a value outside [1, 2^30].
  static CudaTuning parse(std::string_view text);
  /// The process's, at first from REEL_CUDA_TUNING. Change it only while no kernel is launched.
  static CudaTuning& current();
};

}  // namespace reel::kernels
