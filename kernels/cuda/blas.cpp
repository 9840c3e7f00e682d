#include "blas.h"

#include <limits>
#include <memory>
#include <type_traits>

#include <cublas_v2.h>
#include <dlfcn.h>

#include "reel/core/cuda_backend.h"
#include "reel/core/error.h"
#include "reel/core/fail.h"

namespace reel::kernels::gpu {
namespace {

/// What NVIDIA advises for Hopper. With its own workspace, a handle gives the same bits whatever
/// other streams do, and allocates nothing while a graph is captured.
constexpr std::int64_t workspace_size = 32 << 20;

void* open_library() {
  void* library = dlopen(REEL_CUBLAS_LIBRARY, RTLD_NOW);
  if (library != nullptr) return library;
  fail("cuda: cannot load cuBLAS: {}; install it, or add its folder to LD_LIBRARY_PATH", dlerror());
}

/// cuBLAS is loaded at first use: linking it would cost every program time and memory at its start,
/// and stop it from starting where cuBLAS is missing.
struct Library {
  void* file = open_library();

  template <class Function>
  Function* find(const char* name) const {
    void* address = dlsym(file, name);
    if (address == nullptr) fail("cuda: this cuBLAS has no {}; install a newer one", name);
    return reinterpret_cast<Function*>(address);
  }

  // NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member
#define REEL_CUBLAS_FUNCTION(member, name) decltype(name)* member = find<decltype(name)>(#name)
  REEL_CUBLAS_FUNCTION(create, cublasCreate_v2);
  REEL_CUBLAS_FUNCTION(destroy, cublasDestroy_v2);
  REEL_CUBLAS_FUNCTION(set_stream, cublasSetStream_v2);
  REEL_CUBLAS_FUNCTION(set_workspace, cublasSetWorkspace_v2);
  REEL_CUBLAS_FUNCTION(status_string, cublasGetStatusString);
  REEL_CUBLAS_FUNCTION(sgemm, cublasSgemm_v2);
  REEL_CUBLAS_FUNCTION(dgemm, cublasDgemm_v2);
  REEL_CUBLAS_FUNCTION(sgemm_batched, cublasSgemmStridedBatched);
  REEL_CUBLAS_FUNCTION(dgemm_batched, cublasDgemmStridedBatched);
#undef REEL_CUBLAS_FUNCTION
};

const Library& cublas() {
  static const Library library;
  return library;
}

void check_cublas(cublasStatus_t status, const char* call) {
  if (status != CUBLAS_STATUS_SUCCESS) fail("{}: {}", call, cublas().status_string(status));
}

/// The handle's math mode stays at its default, which never rounds to TF32.
std::shared_ptr<void> make_handle(CudaBackend& backend) {
  const Library& library = cublas();
  void* memory = backend.allocate(workspace_size);
  if (memory == nullptr) {
    throw OutOfMemory("cuda: out of memory for the workspace of cuBLAS", workspace_size);
  }
  const std::shared_ptr<void> workspace(memory, cudaFree);

  cublasHandle_t handle = nullptr;
  check_cublas(library.create(&handle), "cublasCreate");
  // The deleter keeps the workspace for as long as the handle lives.
  std::shared_ptr<void> owner(
      handle, [destroy = library.destroy, workspace](cublasHandle_t old) { destroy(old); });
  // In this order: setting the stream drops the workspace.
  check_cublas(library.set_stream(handle, backend.stream()), "cublasSetStream");
  check_cublas(library.set_workspace(handle, memory, workspace_size), "cublasSetWorkspace");
  return owner;
}

cublasHandle_t handle_of(CudaBackend& backend) {
  if (!backend.blas()) backend.blas() = make_handle(backend);
  return static_cast<cublasHandle_t>(backend.blas().get());
}

int narrow(std::int64_t size) {
  constexpr int largest = std::numeric_limits<int>::max();
  if (size > largest) {
    fail("matmul: on a GPU, sizes and row strides go up to {}, got {}; split the matrix", largest,
         size);
  }
  return static_cast<int>(size);
}

/// The stride along a dimension of size 1 may be anything.
template <class T>
bool is_column_major(const Matrices<T>& matrix) {
  return (matrix.rows == 1 || matrix.row_stride == 1) &&
         (matrix.columns == 1 || matrix.column_stride >= matrix.rows);
}

/// How cuBLAS, which knows only column-major storage, is told about a matrix.
struct Layout {
  cublasOperation_t operation;
  int leading;
};

template <class T>
Layout layout_of(const Matrices<T>& matrix) {
  const bool direct = is_column_major(matrix);
  const Matrices<T> stored = direct ? matrix : matrix.transposed();
  return {.operation = direct ? CUBLAS_OP_N : CUBLAS_OP_T,
          .leading = narrow(stored.columns == 1 ? stored.rows : stored.column_stride)};
}

template <class T, class ForFloat, class ForDouble>
auto choose(ForFloat for_float, ForDouble for_double) {
  if constexpr (std::is_same_v<T, float>) {
    return for_float;
  } else {
    return for_double;
  }
}

}  // namespace

template <class T>
void multiply(const Cuda& cuda, const Matrices<T>& out, const Matrices<T>& a, const Matrices<T>& b,
              bool accumulate) {
  if (!is_column_major(out)) {
    return multiply(cuda, out.transposed(), b.transposed(), a.transposed(), accumulate);
  }
  cublasHandle_t handle = handle_of(*cuda.backend);
  const int m = narrow(out.rows);
  const int n = narrow(out.columns);
  const int k = narrow(a.columns);
  const auto [op_a, lda] = layout_of(a);
  const auto [op_b, ldb] = layout_of(b);
  const int ldc = layout_of(out).leading;
  const T alpha = 1;
  const T beta = accumulate ? 1 : 0;

  if (out.batch == 1) {
    const auto gemm = choose<T>(cublas().sgemm, cublas().dgemm);
    check_cublas(
        gemm(handle, op_a, op_b, m, n, k, &alpha, a.data, lda, b.data, ldb, &beta, out.data, ldc),
        "cublasGemm");
  } else {
    const auto gemm = choose<T>(cublas().sgemm_batched, cublas().dgemm_batched);
    check_cublas(gemm(handle, op_a, op_b, m, n, k, &alpha, a.data, lda, a.batch_stride, b.data, ldb,
                      b.batch_stride, &beta, out.data, ldc, out.batch_stride, narrow(out.batch)),
                 "cublasGemmStridedBatched");
  }
}

template void multiply(const Cuda&, const Matrices<float>&, const Matrices<float>&,
                       const Matrices<float>&, bool);
template void multiply(const Cuda&, const Matrices<double>&, const Matrices<double>&,
                       const Matrices<double>&, bool);

}  // namespace reel::kernels::gpu
