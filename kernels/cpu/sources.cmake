find_package(Eigen3 3.4 REQUIRED NO_MODULE)

set(cpu_sources
  cpu/adaptive_pooling.cpp
  cpu/batch_norm.cpp
  cpu/block_product.cpp
  cpu/boxes.cpp
  cpu/check_values.cpp
  cpu/clip.cpp
  cpu/contention.cpp
  cpu/convolution.cpp
  cpu/copy.cpp
  cpu/cross_entropy.cpp
  cpu/depthwise.cpp
  cpu/dropout.cpp
  cpu/extreme.cpp
  cpu/factorise/batch.cpp
  cpu/factorise/cholesky.cpp
  cpu/factorise/eigen.cpp
  cpu/factorise/lu.cpp
  cpu/factorise/lu_solve.cpp
  cpu/factorise/triangle.cpp
  cpu/gemm.cpp
  cpu/index.cpp
  cpu/layer_norm.cpp
  cpu/linalg.cpp
  cpu/map.cpp
  cpu/map_arithmetic.cpp
  cpu/map_functions.cpp
  cpu/map_losses.cpp
  cpu/max_pooling.cpp
  cpu/panel_packing.cpp
  cpu/panels.cpp
  cpu/panels_by_offsets.cpp
  cpu/parallel.cpp
  cpu/patches.cpp
  cpu/pooling.cpp
  cpu/random.cpp
  cpu/simd.cpp
  cpu/softmax.cpp
  cpu/sparse_product.cpp
  cpu/sparse_rows.cpp
  cpu/streaming.cpp
  cpu/sum.cpp
  cpu/thin_product.cpp
  cpu/thread_team.cpp
  cpu/update.cpp
  cpu/whole_product.cpp
  cpu/winograd.cpp
  cpu/winograd_filter_gradient.cpp
  cpu/winograd_transforms.cpp)
target_sources(reel_kernels PRIVATE ${cpu_sources})
target_include_directories(reel_kernels PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(reel_kernels PRIVATE
  $<BUILD_INTERFACE:Eigen3::Eigen> hwy::hwy OpenMP::OpenMP_CXX)

# Giving up errno and traps changes no value, and lets loops with sqrt or a comparison vectorise.
# The targets left are AVX-512, AVX2, NEON and the portable fallback.
set_source_files_properties(${cpu_sources} PROPERTIES
  COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math;$<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>"
  COMPILE_DEFINITIONS
    "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
# Its innermost loop is short, and its speed would otherwise depend on where the linker puts it.
set_property(SOURCE cpu/sparse_rows.cpp APPEND PROPERTY COMPILE_OPTIONS -falign-loops=64)
