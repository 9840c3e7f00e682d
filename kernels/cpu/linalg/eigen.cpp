// The one file that includes Eigen. Each decomposition takes many seconds to compile, so there are
// two, both in float64.
#include "cpu/linalg/eigen.h"

#include <cmath>
#include <limits>

#include <fmt/format.h>

// A program that uses Eigen too, with other instruction sets and so another alignment, must not
// share template instances with this file.
#define Eigen reel_eigen  // NOLINT(readability-identifier-naming)
#define EIGEN_DONT_PARALLELIZE
#include <Eigen/Eigenvalues>
#include <Eigen/QR>

#include "reel/core/visit_dtype.h"
#include "reel/kernels/factorisations.h"

#include "cpu/linalg/batch.h"

namespace reel::kernels {
namespace {

using namespace cpu;
using Eigen::Dynamic;
using Eigen::Index;
using Eigen::MatrixXd;

template <class T>
using RowMajor = Eigen::Map<Eigen::Matrix<T, Dynamic, Dynamic, Eigen::RowMajor>, Eigen::Unaligned,
                            Eigen::OuterStride<>>;

template <class T>
RowMajor<T> view_of(const Panel<T>& panel) {
  return {panel.data, panel.rows, panel.columns, Eigen::OuterStride<>(panel.row_stride)};
}

template <class T>
RowMajor<T> view_of(const Tensor& batch, std::int64_t index) {
  return view_of<T>({matrix_at<T>(batch, index), batch.size(-2), batch.size(-1), batch.size(-1)});
}

MatrixXd load(const Tensor& batch, std::int64_t index) {
  return visit_floating(batch.dtype(), [&]<class T>(T) -> MatrixXd {
    return view_of<T>(batch, index).template cast<double>();
  });
}

void store(const Tensor& batch, std::int64_t index, const MatrixXd& matrix) {
  visit_floating(batch.dtype(), [&]<class T>(T) { view_of<T>(batch, index) = matrix.cast<T>(); });
}

double epsilon_of(DType dtype) {
  return visit_floating(dtype,
                        []<class T>(T) -> double { return std::numeric_limits<T>::epsilon(); });
}

using EigenSolver = Eigen::SelfAdjointEigenSolver<MatrixXd>;

EigenSolver eigensystem_of(const MatrixXd& a, bool with_vectors) {
  EigenSolver solver(a, with_vectors ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
  if (solver.info() != Eigen::Success) throw Defect("has eigenvalues that do not converge");
  return solver;
}

// An eigenvector's sign is free; this fixes it.
MatrixXd with_positive_leaders(MatrixXd vectors) {
  for (Index j = 0; j < vectors.cols(); ++j) {
    Index leader = 0;
    vectors.col(j).cwiseAbs().maxCoeff(&leader);
    if (vectors(leader, j) < 0) vectors.col(j) *= -1;
  }
  return vectors;
}

// The share of the largest pivot below which a pivot is only rounding. Rounding the input moves
// singular values by an amount that grows with the shorter side alone, so a tall float32 matrix
// keeps its small columns.
double rank_threshold(const MatrixXd& a, DType dtype) {
  const auto shorter = static_cast<double>(std::min(a.rows(), a.cols()));
  const auto longer = static_cast<double>(std::max(a.rows(), a.cols()));
  return std::max(std::min(longer, 8 * shorter) * epsilon_of(dtype),
                  longer * epsilon_of(DType::float64));
}

MatrixXd least_squares(MatrixXd a, const MatrixXd& b, DType dtype) {
  const double largest = a.size() == 0 ? 0 : a.cwiseAbs().maxCoeff();
  if (largest == 0) return MatrixXd::Zero(a.cols(), b.cols());
  const double scale = std::ldexp(0.5, 1 - std::max(std::ilogb(largest), -1022));
  a *= scale;  // so that no square overflows
  Eigen::CompleteOrthogonalDecomposition<MatrixXd> decomposition;
  decomposition.setThreshold(rank_threshold(a, dtype));
  decomposition.compute(a);
  MatrixXd x = decomposition.solve(b);
  x *= scale;
  return x;
}

// By the shorter side, so that the identity is small.
MatrixXd pseudo_inverse(const MatrixXd& a, DType dtype) {
  if (a.rows() > a.cols()) return pseudo_inverse(a.transpose(), dtype).transpose();
  return least_squares(a, MatrixXd::Identity(a.rows(), a.rows()), dtype);
}

}  // namespace

template <class T>
void cpu::Panel<T>::factorise_lu(std::int64_t* swaps) const {
  RowMajor<T> a = view_of(*this);
  for (Index k = 0; k < rows; ++k) {
    // Two passes, because Eigen vectorises a maximum only if it is not asked for the place.
    const T largest = a.row(k).tail(columns - k).cwiseAbs().maxCoeff();
    Index pivot = k;
    while (pivot + 1 < columns && std::abs(a(k, pivot)) < largest) ++pivot;
    swaps[k] = pivot;
    a.col(k).swap(a.col(pivot));
    if (a(k, k) == 0) continue;

    const Index rest = columns - k - 1;
    a.row(k).tail(rest) /= a(k, k);
    for (Index i = k + 1; i < rows; ++i) a.row(i).tail(rest) -= a(i, k) * a.row(k).tail(rest);
  }
}

template <class T>
std::int64_t cpu::Panel<T>::factorise_cholesky() const {
  RowMajor<T> a = view_of(*this);
  for (Index k = 0; k < rows; ++k) {
    if (!(a(k, k) > 0)) return k;
    a(k, k) = std::sqrt(a(k, k));
    a.row(k).tail(columns - k - 1) /= a(k, k);
    for (Index i = k + 1; i < rows; ++i) {
      a.row(i).tail(columns - i) -= a(k, i) * a.row(k).tail(columns - i);
    }
  }
  return rows;
}

template struct cpu::Panel<float>;
template struct cpu::Panel<double>;

void run(const Cpu& cpu, const SymmetricEigen& eigen) {
  if (eigen.a.numel() == 0) return;
  const Tensor values = eigen.values.unsqueeze(-1);
  for_each_matrix(eigen.op, cpu.threads, eigen.a, [&](std::int64_t index, int) {
    const EigenSolver solver = eigensystem_of(load(eigen.a, index), eigen.vectors.defined());
    store(values, index, solver.eigenvalues());
    if (!eigen.vectors.defined()) return;
    store(eigen.vectors, index, with_positive_leaders(solver.eigenvectors()));
  });
}

void run(const Cpu& cpu, const SymmetricRoot& root) {
  if (root.a.numel() == 0) return;
  for_each_matrix("sqrtm", cpu.threads, root.a, [&](std::int64_t index, int) {
    const EigenSolver solver = eigensystem_of(load(root.a, index), /*with_vectors=*/true);
    const Eigen::VectorXd& values = solver.eigenvalues();
    const Index n = values.size();
    const double rounding = double(n + 16) * epsilon_of(root.a.dtype()) * values[n - 1];
    if (values[0] < -rounding) {
      throw Defect(
          fmt::format("is not positive semi-definite: it has the eigenvalue {:.6g}", values[0]));
    }
    MatrixXd half = solver.eigenvectors();
    for (Index j = 0; j < n; ++j) half.col(j) *= std::pow(std::max(values[j], 0.0), 0.25);
    MatrixXd square(n, n);
    square.noalias() = half * half.transpose();
    store(root.root, index, square.selfadjointView<Eigen::Lower>());
  });
}

void run(const Cpu& cpu, const LeastSquares& problem) {
  if (problem.x.numel() == 0) return;
  const DType dtype = problem.a.dtype();
  for_each_matrix("lstsq", cpu.threads, problem.a, [&](std::int64_t index, int) {
    store(problem.x, index,
          problem.b.defined() ? least_squares(load(problem.a, index), load(problem.b, index), dtype)
                              : pseudo_inverse(load(problem.a, index), dtype));
  });
}

}  // namespace reel::kernels
