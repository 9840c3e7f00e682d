set(cuda_sources
  adaptive_pooling.cu
  batch_norm.cu
  blas.cpp
  check_values.cu
  clip.cu
  convolution.cu
  copy.cu
  cross_entropy.cu
  dropout.cu
  extreme.cu
  gemm.cu
  implicit_convolution.cu
  index.cu
  layer_norm.cu
  linalg.cu
  map_arithmetic.cu
  map_functions.cu
  map_losses.cu
  next_rows.cu
  pair_loss.cu
  pooling.cu
  random.cu
  softmax.cu
  sum.cu
  unpack_bits.cu
  update.cu)
list(TRANSFORM cuda_sources PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
target_sources(reel_kernels PRIVATE ${cuda_sources})

# The tests compile the same files again, for the simulator.
set_target_properties(reel_kernels PROPERTIES REEL_CUDA_SOURCES "${cuda_sources}")
target_link_libraries(reel_kernels PRIVATE ${CMAKE_DL_LIBS})
