#include "cuda/gemm/blas.h"

#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <type_traits>

#include <cublas_v2.h>
#include <dlfcn.h>

#include "reel/core/capture.h"
#include "reel/core/cuda_backend.h"
#include "reel/core/cuda_probe.h"
#include "reel/core/error.h"
#include "reel/core/fail.h"

namespace reel::kernels::gpu {
namespace {

/// What NVIDIA advises for Hopper. With its own workspace, a handle gives the same bits whatever
/// other streams do, and allocates nothing while a graph is captured.
constexpr std::int64_t workspace_size = 32 << 20;

// For C++ the header overloads these two names. The casts fail to compile if the types are wrong.
using GemmEx = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                              const void*, const void*, cudaDataType, int, const void*,
                              cudaDataType, int, const void*, void*, cudaDataType, int,
                              cublasComputeType_t, cublasGemmAlgo_t);
using GemmBatchedEx = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int,
                                     int, const void*, const void*, cudaDataType, int, long long,
                                     const void*, cudaDataType, int, long long, const void*, void*,
                                     cudaDataType, int, long long, int, cublasComputeType_t,
                                     cublasGemmAlgo_t);
static_assert(requires {
  static_cast<GemmEx*>(cublasGemmEx);
  static_cast<GemmBatchedEx*>(cublasGemmStridedBatchedEx);
});

struct Library {
  void* file = open_cublas();

  template <class Function>
  Function* find(const char* name) const {
    void* address = dlsym(file, name);
    if (address == nullptr) fail("cuda: this cuBLAS has no {}; install a newer one", name);
    return reinterpret_cast<Function*>(address);
  }

  // NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member
#define REEL_CUBLAS_FUNCTION(member, name) decltype(name)* member = find<decltype(name)>(#name)
  REEL_CUBLAS_FUNCTION(create, cublasCreate_v2);
  REEL_CUBLAS_FUNCTION(set_stream, cublasSetStream_v2);
  REEL_CUBLAS_FUNCTION(set_workspace, cublasSetWorkspace_v2);
  REEL_CUBLAS_FUNCTION(status_string, cublasGetStatusString);
#undef REEL_CUBLAS_FUNCTION
  GemmEx* gemm = find<GemmEx>("cublasGemmEx");
  GemmBatchedEx* gemm_batched = find<GemmBatchedEx>("cublasGemmStridedBatchedEx");
};

const Library& cublas() {
  static const Library library;
  return library;
}

void check_cublas(cublasStatus_t status, const char* call) {
  if (status != CUBLAS_STATUS_SUCCESS) fail("{}: {}", call, cublas().status_string(status));
}

/// Handles pass from context to context, and are never destroyed: cublasDestroy waits for the whole
/// device, which would spoil a capture in any other thread.
class SpareHandles {
 public:
  /// Outlives the contexts that end with the program.
  static SpareHandles& instance() {
    static auto* const spares = new SpareHandles;
    return *spares;
  }

  cublasHandle_t take(int device) {
    const std::scoped_lock lock(mutex_);
    if (const auto spare = handles_.extract(device)) return spare.mapped();
    cublasHandle_t handle = nullptr;
    check_cublas(cublas().create(&handle), "cublasCreate");
    return handle;
  }

  void give_back(int device, cublasHandle_t handle) {
    const std::scoped_lock lock(mutex_);
    handles_.emplace(device, handle);
  }

 private:
  std::mutex mutex_;
  std::multimap<int, cublasHandle_t> handles_;
};

/// The handle's math mode stays at its default, which leaves rounding to each call's compute type.
std::shared_ptr<void> make_handle(CudaBackend& backend) {
  Capture::interrupt("the step is the first to use cuBLAS");
  const Library& library = cublas();
  void* memory = backend.allocate(workspace_size);
  if (memory == nullptr) {
    throw OutOfMemory("cuda: out of memory for the workspace of cuBLAS", workspace_size);
  }
  const std::shared_ptr<void> workspace(memory, cudaFree);

  int device = 0;
  check_cuda(cudaGetDevice(&device), "cudaGetDevice");
  cublasHandle_t handle = SpareHandles::instance().take(device);
  // The deleter keeps the workspace for as long as the handle is this context's.
  std::shared_ptr<void> owner(handle, [device, workspace](cublasHandle_t old) {
    SpareHandles::instance().give_back(device, old);
  });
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

/// All three for float32 read and write float32, and add in it.
cublasComputeType_t compute_type(cudaDataType type) {
  if (type == CUDA_R_64F) return CUBLAS_COMPUTE_64F;
  switch (Context::current().options().precision) {
    case Precision::tf32: return CUBLAS_COMPUTE_32F_FAST_TF32;
    case Precision::bf16: return CUBLAS_COMPUTE_32F_FAST_16BF;
    default: return CUBLAS_COMPUTE_32F;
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
  const cudaDataType type = std::is_same_v<T, float> ? CUDA_R_32F : CUDA_R_64F;

  if (out.batch == 1) {
    check_cublas(
        cublas().gemm(handle, op_a, op_b, m, n, k, &alpha, a.data, type, lda, b.data, type, ldb,
                      &beta, out.data, type, ldc, compute_type(type), CUBLAS_GEMM_DEFAULT),
        "cublasGemmEx");
  } else {
    check_cublas(cublas().gemm_batched(handle, op_a, op_b, m, n, k, &alpha, a.data, type, lda,
                                       a.batch_stride, b.data, type, ldb, b.batch_stride, &beta,
                                       out.data, type, ldc, out.batch_stride, narrow(out.batch),
                                       compute_type(type), CUBLAS_GEMM_DEFAULT),
                 "cublasGemmStridedBatchedEx");
  }
}

template void multiply(const Cuda&, const Matrices<float>&, const Matrices<float>&,
                       const Matrices<float>&, bool);
template void multiply(const Cuda&, const Matrices<double>&, const Matrices<double>&,
                       const Matrices<double>&, bool);

}  // namespace reel::kernels::gpu
