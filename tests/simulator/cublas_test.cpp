// The stand-in for cuBLAS: products against plain loops, and planted bugs.

#include <cublas_v2.h>

#include "fixture.h"

namespace reel::sim::samples {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::IsNan;

void succeeds(cublasStatus_t status) { EXPECT_EQ(status, CUBLAS_STATUS_SUCCESS); }

class Cublas : public ::testing::Test, public Gpu {
 public:
  Cublas() {
    succeeds(cublasCreate(&handle));
    succeeds(cublasSetStream(handle, stream));
  }
  ~Cublas() override { succeeds(cublasDestroy(handle)); }

  /// c[2, 2] = a[2, 3] b[3, 2], unless a test changes the members.
  cublasStatus_t multiply() {
    return cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, m, 2, 3, alpha, a, lda, b, ldb, &zero, c,
                       ldc);
  }

  cublasStatus_t multiply_batch(float* results, int leading, int stride) {
    return cublasSgemmStridedBatched(handle, CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 3, &one, a, 2, 0, b, 3,
                                     0, &zero, results, leading, stride, 2);
  }

  cublasHandle_t handle = nullptr;
  float one = 1;
  float zero = 0;
  const float* alpha = &one;
  float* a = upload({1, 4, 2, 5, 3, 6});
  float* b = upload({1, 0, 1, 0, 1, 0});
  float* c = allocate(4);
  int m = 2;
  int lda = 2;
  int ldb = 3;
  int ldc = 2;
};

TEST_F(Cublas, IsColumnMajorAndIgnoresUnsetOutput) {
  const Counts before = counts();
  succeeds(multiply());
  one = 100;  // has been read already
  EXPECT_THAT(download(c, 4), ElementsAre(4, 10, 2, 5));
  EXPECT_EQ((counts() - before).cublas_calls, 1);
}

TEST_F(Cublas, BatchesInEveryTransposition) {
  constexpr int rows = 3;
  constexpr int columns = 4;
  constexpr int inner = 5;
  constexpr int leading = 6;
  constexpr int stride = 31;
  constexpr double scale = 2;
  constexpr double keep = 0.5;
  const std::vector<double> left = pattern<double>(2 * stride);
  const std::vector<double> right(left.rbegin(), left.rend());
  const auto at = [](cublasOperation_t op, int matrix, int row, int column) {
    return matrix * stride + (op == CUBLAS_OP_N ? row + column * leading : column + row * leading);
  };
  for (const cublasOperation_t op_a : {CUBLAS_OP_N, CUBLAS_OP_T}) {
    for (const cublasOperation_t op_b : {CUBLAS_OP_N, CUBLAS_OP_T}) {
      std::vector<double> expected = left;
      for (int i = 0; i < 2 * rows * columns; ++i) {
        const int matrix = i / (rows * columns);
        const int row = i / columns % rows;
        const int column = i % columns;
        double& sum = expected[at(CUBLAS_OP_N, matrix, row, column)];
        sum *= keep;
        for (int k = 0; k < inner; ++k) {
          sum += scale * left[at(op_a, matrix, row, k)] * right[at(op_b, matrix, k, column)];
        }
      }
      double* out = upload(left);
      succeeds(cublasDgemmStridedBatched_64(handle, op_a, op_b, rows, columns, inner, &scale,
                                            upload(left), leading, stride, upload(right), leading,
                                            stride, &keep, out, leading, stride, 2));
      EXPECT_THAT(download(out, left.size()),
                  ::testing::Pointwise(::testing::DoubleNear(1e-12), expected));
    }
  }
}

TEST_F(Cublas, IsFoundByName) {
  EXPECT_EQ(find_cublas_function("cublasSgemm_v2"), reinterpret_cast<void*>(&cublasSgemm_v2));
  EXPECT_NE(find_cublas_function("cublasDgemm_v2_64"), nullptr);
  EXPECT_EQ(find_cublas_function("cublasSaxpy_v2"), nullptr);
}

TEST_F(Cublas, Tf32IsOptIn) {
  a = upload(std::vector<float>(6, 1 + 0x1p-12f));
  succeeds(multiply());
  EXPECT_EQ(read(c), 2 + 0x1p-11f);
  succeeds(cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH));
  succeeds(multiply());
  EXPECT_EQ(read(c), 2);
}

TEST_F(Cublas, RunsOnItsOwnStream) {
  succeeds(cublasSetStream(handle, new_stream()));
  succeeds(multiply());
  EXPECT_THAT(download(c, 4), Each(IsNan()));
  succeeds(cublasSetStream(handle, nullptr));
  EXPECT_DEATH(multiply(), "use of the default stream");
}

TEST_F(Cublas, RowMajorLeadingDimension) {
  ldb = 2;
  EXPECT_EQ(multiply(), CUBLAS_STATUS_INVALID_VALUE);
}

TEST_F(Cublas, EmptyProductStillNeedsLeadingDimensions) {
  m = 0;
  c = nullptr;
  succeeds(multiply());
  ldc = 0;
  EXPECT_EQ(multiply(), CUBLAS_STATUS_INVALID_VALUE);
}

TEST_F(Cublas, BadOperands) {
  std::vector<float> on_host(6);
  EXPECT_DEATH((lda = 3, multiply()), "matrix A .* runs outside its device allocation");
  EXPECT_DEATH((b = on_host.data(), multiply()), "matrix B is not in device memory");
  EXPECT_DEATH((c = a, multiply()), "matrix C is also an input");
  EXPECT_DEATH((alpha = a, multiply()), "alpha and beta from host memory");
}

TEST_F(Cublas, OutputsMayInterleaveButNotOverlap) {
  float* results = allocate(8);
  succeeds(multiply_batch(results, 4, 2));
  EXPECT_THAT(download(results, 8), ElementsAre(4, 10, 4, 10, 2, 5, 2, 5));
  EXPECT_DEATH(multiply_batch(results, 2, 3), "C matrices of a cuBLAS batch overlap");
  EXPECT_DEATH(multiply_batch(results, 3, 2), "C matrices of a cuBLAS batch overlap");
}

TEST_F(Cublas, BadWorkspaces) {
  char* workspace = allocate<char>(1024);
  EXPECT_EQ(cublasSetWorkspace(handle, workspace + 16, 512), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_DEATH(cublasSetWorkspace(handle, workspace, 2048), "outside its device allocation");
  succeeds(cublasSetWorkspace(handle, workspace, 1024));
  EXPECT_DEATH((cudaFree(workspace), multiply()), "workspace is in freed device memory");
  EXPECT_DEATH((cublasSetStream(handle, stream), multiply()), "has dropped the workspace");
}

TEST_F(Cublas, CaptureNeedsAWorkspace) {
  char* workspace = allocate<char>(1024);
  ok(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  EXPECT_DEATH(multiply(), "may allocate inside the capture");
  succeeds(cublasSetWorkspace(handle, workspace, 1024));
  succeeds(multiply());
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  ok(cudaStreamEndCapture(stream, &graph));
  ok(cudaGraphInstantiate(&executable, graph, 0));
  ok(cudaGraphLaunch(executable, stream));
  EXPECT_THAT(download(c, 4), ElementsAre(4, 10, 2, 5));
}

}  // namespace
}  // namespace reel::sim::samples
