#include "cuda/gemm/blas.h"

#include <algorithm>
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
#include "reel/core/fail.h"
#include "reel/core/integers.h"
#include "reel/kernels/tuning.h"

namespace reel::kernels::gpu {
namespace {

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
  int device = 0;
  check_cuda(cudaGetDevice(&device), "cudaGetDevice");
  cublasHandle_t handle = SpareHandles::instance().take(device);
  std::shared_ptr<void> owner(
      handle, [device](cublasHandle_t old) { SpareHandles::instance().give_back(device, old); });
  check_cublas(library.set_stream(handle, backend.stream()), "cublasSetStream");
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

/// For float32, tf32 also serves the products that are too small to repay a copy in bf16.
cublasComputeType_t compute_type(cudaDataType operands) {
  if (operands == CUDA_R_64F) return CUBLAS_COMPUTE_64F;
  const bool may_round = Context::current().options().precision != Precision::float32;
  return operands == CUDA_R_32F && may_round ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

template <class T>
constexpr cudaDataType data_type = std::is_same_v<T, float> ? CUDA_R_32F : CUDA_R_64F;
template <>
constexpr cudaDataType data_type<std::uint16_t> = CUDA_R_16BF;

constexpr std::int64_t alignment = 256;  // of a workspace
constexpr std::int64_t bf16_run = 8;     // tensor cores read 16 bytes at a time

/// Room for partial sums of the whole result, up to the 32 MiB that NVIDIA advises for Hopper. With
/// a workspace of ours, cuBLAS gives the same bits whatever other streams do, and allocates
/// nothing.
std::int64_t scratch_bytes(DType dtype, std::int64_t results) {
  constexpr std::int64_t parts = 32;
  return std::clamp<std::int64_t>(round_up(parts * results * size_of(dtype), alignment), 16 << 10,
                                  32 << 20);
}

bool copies_to_bf16(std::int64_t m, std::int64_t n, std::int64_t k) {
  return Context::current().options().precision == Precision::bf16 &&
         std::min({m, n, k}) >= CudaTuning::current().bf16_blas_side;
}

std::int64_t bf16_bytes(std::int64_t batch, std::int64_t rows, std::int64_t columns) {
  return round_up(2 * batch * round_up(rows, bf16_run) * round_up(columns, bf16_run), alignment);
}

Matrices<std::uint16_t> copy_to_bf16(const Cuda& cuda, const Matrices<float>& from,
                                     std::byte* room) {
  const bool direct = is_column_major(from);
  const Matrices<float> stored = direct ? from : from.transposed();
  const std::int64_t leading = round_up(stored.rows, bf16_run);
  const Matrices<std::uint16_t> to{reinterpret_cast<std::uint16_t*>(room),
                                   stored.batch,
                                   stored.rows,
                                   stored.columns,
                                   leading * stored.columns,
                                   1,
                                   leading};
  round_to_bf16(cuda, to, stored);
  return direct ? to : to.transposed();
}

template <class T, class Operand>
void call_gemm(cublasHandle_t handle, const Matrices<T>& out, const Matrices<Operand>& a,
               const Matrices<Operand>& b, bool accumulate) {
  const int m = narrow(out.rows);
  const int n = narrow(out.columns);
  const int k = narrow(a.columns);
  const auto [op_a, lda] = layout_of(a);
  const auto [op_b, ldb] = layout_of(b);
  const int ldc = layout_of(out).leading;
  const T alpha = 1;
  const T beta = accumulate ? 1 : 0;
  const cudaDataType type = data_type<Operand>;

  if (out.batch == 1) {
    check_cublas(
        cublas().gemm(handle, op_a, op_b, m, n, k, &alpha, a.data, type, lda, b.data, type, ldb,
                      &beta, out.data, data_type<T>, ldc, compute_type(type), CUBLAS_GEMM_DEFAULT),
        "cublasGemmEx");
  } else {
    check_cublas(cublas().gemm_batched(handle, op_a, op_b, m, n, k, &alpha, a.data, type, lda,
                                       a.batch_stride, b.data, type, ldb, b.batch_stride, &beta,
                                       out.data, data_type<T>, ldc, out.batch_stride,
                                       narrow(out.batch), compute_type(type), CUBLAS_GEMM_DEFAULT),
                 "cublasGemmStridedBatchedEx");
  }
}

}  // namespace

std::int64_t blas_workspace_bytes(DType dtype, std::int64_t batch, std::int64_t m, std::int64_t n,
                                  std::int64_t k) {
  const bool copies = dtype == DType::float32 && copies_to_bf16(m, n, k);
  return scratch_bytes(dtype, batch * m * n) +
         (copies ? bf16_bytes(batch, m, k) + bf16_bytes(batch, k, n) : 0);
}

template <class T>
void multiply(const Cuda& cuda, const Matrices<T>& out, const Matrices<T>& a, const Matrices<T>& b,
              bool accumulate) {
  if (!is_column_major(out)) {
    return multiply(cuda, out.transposed(), b.transposed(), a.transposed(), accumulate);
  }
  cublasHandle_t handle = handle_of(*cuda.backend);
  const std::int64_t scratch = scratch_bytes(dtype_of<T>(), out.batch * out.rows * out.columns);
  check_cublas(cublas().set_workspace(handle, cuda.workspace, scratch), "cublasSetWorkspace");
  if constexpr (std::is_same_v<T, float>) {
    if (copies_to_bf16(out.rows, out.columns, a.columns)) {
      std::byte* room = cuda.workspace + scratch;
      const auto left = copy_to_bf16(cuda, a, room);
      const auto right = copy_to_bf16(cuda, b, room + bf16_bytes(a.batch, a.rows, a.columns));
      return call_gemm(handle, out, left, right, accumulate);
    }
  }
  call_gemm(handle, out, a, b, accumulate);
}

template void multiply(const Cuda&, const Matrices<float>&, const Matrices<float>&,
                       const Matrices<float>&, bool);
template void multiply(const Cuda&, const Matrices<double>&, const Matrices<double>&,
                       const Matrices<double>&, bool);

}  // namespace reel::kernels::gpu
