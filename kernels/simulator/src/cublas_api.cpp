// The cuBLAS entry points. A simulated program exports them, for dlsym to find.

#include <cublas_v2.h>

#include "simulator.h"

namespace {

using reel::sim::Gemm;
using reel::sim::Matrices;
using reel::sim::Simulator;

template <class Action>
cublasStatus_t call_cublas(Action action) {
  switch (Simulator::instance().attempt(action)) {
    case cudaSuccess: return CUBLAS_STATUS_SUCCESS;
    case cudaErrorInvalidValue: return CUBLAS_STATUS_INVALID_VALUE;
    default: return CUBLAS_STATUS_EXECUTION_FAILED;
  }
}

/// `rows` and `columns` are those of op(matrix).
template <class T>
Matrices<const T> operand(cublasOperation_t operation, const T* data, int64_t rows, int64_t columns,
                          int64_t leading, int64_t stride) {
  if (operation == CUBLAS_OP_N) return {data, rows, columns, leading, stride};
  if (operation != CUBLAS_OP_T && operation != CUBLAS_OP_C) {
    throw reel::sim::Refusal{cudaErrorInvalidValue};
  }
  return {data, columns, rows, leading, stride, true};
}

template <class T>
cublasStatus_t gemm(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,
                    int64_t m, int64_t n, int64_t k, const T* alpha, const T* a, int64_t lda,
                    int64_t stride_a, const T* b, int64_t ldb, int64_t stride_b, const T* beta,
                    T* c, int64_t ldc, int64_t stride_c, int64_t batch,
                    int fraction_bits = reel::sim::float_fraction_bits, bool in_bf16 = false) {
  return call_cublas([&](Simulator& gpu) {
    Gemm<T> product{.a = operand(op_a, a, m, k, lda, stride_a),
                    .b = operand(op_b, b, k, n, ldb, stride_b),
                    .c = {c, m, n, ldc, stride_c},
                    .batch = batch,
                    .fraction_bits = fraction_bits};
    if (in_bf16) {
      product.a.element_bytes = product.b.element_bytes = 2;
      product.fraction_bits = reel::sim::bf16_fraction_bits;
    }
    gpu.cublas.enqueue(handle, product, alpha, beta);
    ++gpu.counts.cublas_calls;
  });
}

/// The most that a compute type lets cuBLAS round float32 operands; 0 if it is not for float32.
int fraction_bits_of(cublasComputeType_t compute) {
  switch (compute) {
    case CUBLAS_COMPUTE_32F: return reel::sim::float_fraction_bits;
    case CUBLAS_COMPUTE_32F_FAST_TF32: return reel::sim::tf32_fraction_bits;
    case CUBLAS_COMPUTE_32F_FAST_16BF: return reel::sim::bf16_fraction_bits;
    default: return 0;
  }
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): ours follow the house style

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  return call_cublas([&](Simulator& gpu) { *handle = gpu.cublas.create(); });
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  return call_cublas([&](Simulator& gpu) { gpu.cublas.destroy(handle); });
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  return call_cublas([&](Simulator& gpu) { gpu.cublas.set_stream(handle, stream); });
}

cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t handle, void* workspace, size_t bytes) {
  return call_cublas([&](Simulator& gpu) { gpu.cublas.set_workspace(handle, {workspace, bytes}); });
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  const int precision = mode & ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
  const bool tf32 = precision == CUBLAS_TF32_TENSOR_OP_MATH;
  if (!tf32 && precision != CUBLAS_DEFAULT_MATH && precision != CUBLAS_PEDANTIC_MATH) {
    reel::sim::diagnose("cuBLAS math mode {} is not modelled", precision);
  }
  return call_cublas([&](Simulator& gpu) { gpu.cublas.allow_tf32(handle, tf32); });
}

const char* cublasGetStatusString(cublasStatus_t status) {
  switch (status) {
    case CUBLAS_STATUS_SUCCESS: return "success";
    case CUBLAS_STATUS_INVALID_VALUE: return "invalid value";
    case CUBLAS_STATUS_NOT_SUPPORTED: return "not supported";
    case CUBLAS_STATUS_EXECUTION_FAILED: return "execution failed";
    default: return "a status that the simulator never returns";
  }
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t op_a,
                                          cublasOperation_t op_b, int m, int n, int k,
                                          const void* alpha, const void* a, cudaDataType a_type,
                                          int lda, long long stride_a, const void* b,
                                          cudaDataType b_type, int ldb, long long stride_b,
                                          const void* beta, void* c, cudaDataType c_type, int ldc,
                                          long long stride_c, int batch,
                                          cublasComputeType_t compute, cublasGemmAlgo_t algorithm) {
  if (algorithm != CUBLAS_GEMM_DEFAULT) reel::sim::diagnose("cuBLAS's algorithms are not modelled");
  const bool in_bf16 =
      a_type == CUDA_R_16BF && c_type == CUDA_R_32F && compute == CUBLAS_COMPUTE_32F;
  if (a_type != b_type || (a_type != c_type && !in_bf16)) return CUBLAS_STATUS_NOT_SUPPORTED;
  const auto in = [&]<class T>(T) {
    return gemm(handle, op_a, op_b, m, n, k, static_cast<const T*>(alpha), static_cast<const T*>(a),
                lda, stride_a, static_cast<const T*>(b), ldb, stride_b, static_cast<const T*>(beta),
                static_cast<T*>(c), ldc, stride_c, batch, fraction_bits_of(compute), in_bf16);
  };
  if (c_type == CUDA_R_32F && fraction_bits_of(compute) > 0) return in(float{});
  if (c_type == CUDA_R_64F && compute == CUBLAS_COMPUTE_64F) return in(double{});
  return CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,
                            int m, int n, int k, const void* alpha, const void* a,
                            cudaDataType a_type, int lda, const void* b, cudaDataType b_type,
                            int ldb, const void* beta, void* c, cudaDataType c_type, int ldc,
                            cublasComputeType_t compute, cublasGemmAlgo_t algorithm) {
  return cublasGemmStridedBatchedEx(handle, op_a, op_b, m, n, k, alpha, a, a_type, lda, 0, b,
                                    b_type, ldb, 0, beta, c, c_type, ldc, 0, 1, compute, algorithm);
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types
#define REEL_GEMM(single, batched, T, Int)                                                       \
  cublasStatus_t single(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,   \
                        Int m, Int n, Int k, const T* alpha, const T* a, Int lda, const T* b,    \
                        Int ldb, const T* beta, T* c, Int ldc) {                                 \
    return gemm(handle, op_a, op_b, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1);   \
  }                                                                                              \
  cublasStatus_t batched(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,  \
                         Int m, Int n, Int k, const T* alpha, const T* a, Int lda,               \
                         long long stride_a, const T* b, Int ldb, long long stride_b,            \
                         const T* beta, T* c, Int ldc, long long stride_c, Int batch) {          \
    return gemm(handle, op_a, op_b, m, n, k, alpha, a, lda, stride_a, b, ldb, stride_b, beta, c, \
                ldc, stride_c, batch);                                                           \
  }
// NOLINTEND(bugprone-macro-parentheses)

REEL_GEMM(cublasSgemm_v2, cublasSgemmStridedBatched, float, int)
REEL_GEMM(cublasDgemm_v2, cublasDgemmStridedBatched, double, int)
REEL_GEMM(cublasSgemm_v2_64, cublasSgemmStridedBatched_64, float, int64_t)
REEL_GEMM(cublasDgemm_v2_64, cublasDgemmStridedBatched_64, double, int64_t)

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
