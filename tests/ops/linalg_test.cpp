// What the table of ops cannot say: errors, extreme scales, and the ops without gradients.
#include "reel/autograd/linalg.h"

#include <array>
#include <cmath>
#include <limits>

#include "reel/autograd/tape.h"
#include "reel/kernels/random_tensors.h"
#include "reel/kernels/tensors.h"

#include "support/device.h"
#include "support/errors.h"
#include "support/tensors.h"

namespace reel::testing {
namespace {

using std::int64_t;

constexpr double infinity = std::numeric_limits<double>::infinity();

Var transposed(const Var& x) { return transpose(x, -1, -2); }
Var gram(const Var& x) { return matmul(x, transposed(x)); }

class LinalgEdgeCase : public ::testing::TestWithParam<DType> {
 protected:
  Tensor make(const std::vector<double>& values, const Shape& shape = {-1}) const {
    return cast(Tensor::from(values, shape), dtype).to(device);
  }
  Var random(const Shape& shape, int seed = 0) const {
    return normal(shape, 0, 1, RandomStream(seed), {dtype, device});
  }
  Var identity(int64_t n) const { return eye(n, {dtype, device}); }

  void expect_close(const Var& actual, const Var& expected, double roundings = 100) const {
    ASSERT_EQ(actual.shape(), expected.shape());
    EXPECT_EQ(actual.device(), device);
    const auto scale = max(abs(expected)).item<double>();
    EXPECT_LE(max(abs(actual - expected)).item<double>(), roundings * epsilon * scale);
  }

  Context context{test_context(2)};
  Device device = test_device();
  DType dtype = GetParam();
  double epsilon = dtype == DType::float32 ? 0x1p-23 : 0x1p-52;
  /// Its square overflows, and that of its inverse underflows.
  double huge = dtype == DType::float32 ? 0x1p100 : 0x1p900;
};
using LargeLinalg = LinalgEdgeCase;

const auto both_dtypes = ::testing::Values(DType::float32, DType::float64);
const auto dtype_name = [](const auto& info) { return std::string(to_string(info.param)); };
INSTANTIATE_TEST_SUITE_P(, LinalgEdgeCase, both_dtypes, dtype_name);
INSTANTIATE_TEST_SUITE_P(, LargeLinalg, both_dtypes, dtype_name);

TEST_P(LinalgEdgeCase, NormHasGradientZeroAtZero) {
  const Parameter x(make({0, 0, 3, 4}, {2, 2}));
  Tape tape;
  tape.backward(sum(norm(x, 1)));
  EXPECT_THAT(values_of(x.grad()), are({0, 0, 0.6, 0.8}, 1e-7));
  EXPECT_EQ(norm(make({}, {0})).item(), 0);
}

TEST_P(LinalgEdgeCase, NormNeitherOverflowsNorUnderflows) {
  for (const double scale : {huge, 1 / huge, std::sqrt(huge), 1 / std::sqrt(huge)}) {
    const Parameter x(make({3 * scale, 0, -4 * scale, scale}, {2, 2}));
    Tape tape;
    const Var columns = norm(x, 0);
    EXPECT_THAT(values_of(columns.value()), are({5 * scale, scale}));
    tape.backward(sum(columns));
    EXPECT_THAT(values_of(x.grad()), are({0.6, 0, -0.8, 1}, 1e-7));
    EXPECT_EQ(norm(full({100, 100}, scale, {dtype, device})).item<double>(), 100 * scale);
  }
  EXPECT_EQ(norm(make({1 / huge, 1, huge})).item<double>(), huge);
  EXPECT_EQ(norm(make({1, -infinity})).item<double>(), infinity);
  EXPECT_TRUE(std::isnan(norm(make({infinity, NAN})).item()));
}

TEST_P(LinalgEdgeCase, TrianglesDropWhatIsNotFiniteAndTakeAnyDtype) {
  const Tensor x = make({1, NAN, infinity, 4}, {2, 2});
  EXPECT_THAT(values_of(tril(x).value()), are({1, 0, infinity, 4}));
  EXPECT_THAT(values_of(triu(x, std::numeric_limits<int64_t>::max()).value()), are({0, 0, 0, 0}));
  EXPECT_EQ(diagonal(x, std::numeric_limits<int64_t>::min()).shape(), Shape{0});
  const Var mask = triu(ones({2, 2}, {DType::boolean, device}), 1);
  EXPECT_EQ(mask.dtype(), DType::boolean);
  EXPECT_THAT(values_of(mask.value()), are({0, 1, 0, 0}));
}

TEST_P(LinalgEdgeCase, SingularMatricesAreRefused) {
  const std::array<Var, 5> singular{make({0, 0, 0, 0}, {2, 2}), make({1, 2, 2, 4}, {2, 2}),
                                    make({.1, .2, .3, .4, .5, .6, .7, .8, .9}, {3, 3}),
                                    gram(random({6, 5})),
                                    matmul(random({40, 39}), random({39, 40}, 1))};
  for (const Var& a : singular) {
    SCOPED_TRACE(a.shape());
    EXPECT_THAT([&] { inverse(a); }, fails_with("inverse", "singular"));
    EXPECT_THAT([&] { solve(a, random({a.size(0)})); }, fails_with("solve", "singular"));
    EXPECT_THAT([&] { logdet(a); }, fails_with("logdet", "singular"));
    EXPECT_THAT([&] { slogdet(a); }, fails_with("slogdet", "singular"));
  }
  for (int seed = 0; seed < 20; ++seed) {
    EXPECT_THAT([&] { cholesky(gram(random({6, 5}, seed))); }, fails_with("cholesky", "singular"));
  }
  const Var batch = stack({identity(2), singular[1], singular[0]});
  EXPECT_THAT([&] { inverse(batch); }, fails_with("matrix [1] of the batch", "singular"));
}

TEST_P(LinalgEdgeCase, DetOfASingularMatrixIsZeroButHasNoGradient) {
  const Parameter a(make({1, 2, 2, 4}, {2, 2}));
  Tape tape;
  const Var y = det(a);
  EXPECT_EQ(y.item(), 0);
  EXPECT_THAT([&] { tape.backward(y); }, fails_with("gradient of det", "singular"));
}

TEST_P(LinalgEdgeCase, BadScalesAreNotSingularity) {
  const double big = std::sqrt(huge);
  const Tensor a = make({2 * big, 1, 1, 1 / big}, {2, 2});
  EXPECT_THAT(values_of(inverse(a).value()), are({1 / big, -1, -1, 2 * big}));
  EXPECT_EQ(det(a).item(), 1);
  EXPECT_EQ(logdet(a).item(), 0);
  EXPECT_THAT(values_of(cholesky(make({huge, 0, 0, 1 / huge}, {2, 2})).value()),
              are({big, 0, 0, 1 / big}));
  EXPECT_NEAR(logdet(identity(20) * huge).item<double>(), 20 * std::log(huge), 1e-3);
  EXPECT_EQ(det(identity(20) * huge).item<double>(), infinity);
  expect_close(pinv(identity(3) * huge), identity(3) / huge);
}

TEST_P(LinalgEdgeCase, UnfitMatricesAreExplained) {
  const Tensor indefinite = make({1, 2, 2, 1}, {2, 2});
  EXPECT_THAT([&] { cholesky(indefinite); },
              fails_with("cholesky", "not positive definite", "2x2"));
  EXPECT_THAT([&] { sqrtm(indefinite); }, fails_with("sqrtm", "semi-definite", "eigenvalue -1"));
  EXPECT_THAT([&] { logdet(indefinite); }, fails_with("logdet", "negative", "slogdet"));
  EXPECT_EQ(slogdet(indefinite).sign.item(), -1);

  const Tensor lopsided = make({2, 1, 0, 2}, {2, 2});
  for (Var (*op)(const Var&) : {cholesky, eigvalsh, sqrtm}) {
    EXPECT_THAT([&] { op(lopsided); }, fails_with("not symmetric", "[0, 1] is 1", "[1, 0] is 0"));
  }
  for (Var (*op)(const Var&) : {inverse, det, logdet, cholesky, eigvalsh, sqrtm, pinv}) {
    EXPECT_THAT([&] { op(make({1, 0, NAN, 1}, {2, 2})); }, fails_with("finite", "nan at [1, 0]"));
    EXPECT_THAT([&] { op(make({1, 2})); }, fails_with("matrices", "[2]"));
    EXPECT_THAT([&] { op(Var()); }, fails_with("undefined"));
    EXPECT_THAT([&] { op(eye(2, {DType::int64, device})); }, fails_with("int64"));
  }
  for (Var (*op)(const Var&, const Var&) : {solve, lstsq}) {
    EXPECT_THAT([&] { op(identity(2), make({1, -infinity})); },
                fails_with("right-hand side", "-inf at [1]"));
    EXPECT_THAT([&] { op(identity(2), random({3, 2})); }, fails_with("[2, 2]", "[3, 2]"));
  }
  EXPECT_THAT([&] { inverse(random({2, 3})); }, fails_with("inverse", "square", "[2, 3]"));
  EXPECT_THAT([&] { dot(random({2}), random({3})); }, fails_with("dot", "[2]", "[3]"));
  EXPECT_THAT([&] { outer(random({2, 1}), random({3})); }, fails_with("outer", "[2, 1]"));
  EXPECT_THAT([&] { diagonal(random({2, 2}), 0, 1, -1); }, fails_with("diagonal", "different"));
}

TEST_P(LinalgEdgeCase, AMissingGradientIsAnErrorThatNamesTheOp) {
  const Parameter a(identity(2).value());
  const auto backward_through = [&](const std::function<Var(const Var&)>& op) {
    return [&a, op] {
      Tape tape;
      tape.backward(sum(op(a)));
    };
  };
  EXPECT_THAT(backward_through(pinv), fails_with("pinv has no gradient"));
  EXPECT_THAT(backward_through(sqrtm), fails_with("sqrtm has no gradient"));
  EXPECT_THAT(backward_through(eigvalsh), fails_with("eigvalsh has no gradient"));
  EXPECT_THAT(backward_through([](const Var& x) { return eigh(x).eigenvectors; }),
              fails_with("eigh has no gradient"));
  EXPECT_THAT(backward_through([](const Var& x) { return lstsq(detach(x), x); }),
              fails_with("lstsq has no gradient"));
  EXPECT_NO_THROW(backward_through([](const Var& x) { return x * pinv(detach(x)); })());
}

TEST_P(LinalgEdgeCase, EigenvectorsAndRootsRebuildTheirMatrix) {
  const Var a = gram(random({2, 9, 6}));  // of rank 6
  const auto [values, vectors] = eigh(a);
  expect_close(matmul(vectors * unsqueeze(values, 1), transposed(vectors)), a);
  expect_close(gram(vectors), expand(identity(9), {2, 9, 9}));
  expect_close(eigvalsh(a), values);
  EXPECT_GE(min(slice(values, 1, 1, 9) - slice(values, 1, 0, 8)).item(), 0);
  expect_close(max(vectors, 1), max(abs(vectors), 1), 0);

  const Var root = sqrtm(a);
  expect_close(matmul(root, root), a);
  expect_close(root, transposed(root), 0);
}

TEST_P(LinalgEdgeCase, PseudoInverseMeetsPenrosesConditions) {
  // m, rank, n
  for (const Shape& s : {Shape{7, 4, 4}, {4, 4, 7}, {8, 3, 6}, {5, 2, 9}, {6, 1, 6}}) {
    SCOPED_TRACE(s);
    const Var a = matmul(random({2, s[0], s[1]}), random({s[1], s[2]}, 1));
    const Var x = pinv(a);
    expect_close(matmul(matmul(a, x), a), a, 1000);
    expect_close(matmul(matmul(x, a), x), x, 1000);
    expect_close(transposed(matmul(a, x)), matmul(a, x), 1000);
    expect_close(transposed(matmul(x, a)), matmul(x, a), 1000);
    const Var b = random({s[0], 3}, 2);
    expect_close(lstsq(a, b), matmul(x, b), 1000);
  }
  EXPECT_THAT(values_of(pinv(make({0, 0}, {1, 2})).value()), are({0, 0}));
  EXPECT_THAT(values_of(lstsq(make({}, {0, 2}), make({}, {0})).value()), are({0, 0}));
}

TEST_P(LinalgEdgeCase, DryRunsGiveShapes) {
  const Tensor a = Tensor::empty({5, 3, 3}, {dtype, device.dry_run()});
  const Tensor wide = Tensor::empty({5, 2, 3}, a.options());
  EXPECT_EQ(eigh(a).eigenvalues.shape(), (Shape{5, 3}));
  EXPECT_EQ(sqrtm(a).device(), device.dry_run());
  EXPECT_EQ(pinv(wide).shape(), (Shape{5, 3, 2}));
  EXPECT_EQ(lstsq(wide, wide.select(2, 0)).shape(), (Shape{5, 3}));
  EXPECT_EQ(solve(a, a.select(2, 0)).shape(), (Shape{5, 3}));
  EXPECT_EQ(eigh(make({}, {2, 0, 0})).eigenvalues.shape(), (Shape{2, 0}));
}

TEST_P(LargeLinalg, TallLeastSquaresKeepsASmallColumn) {
  const Var a = random({200'000, 2}) * make({1, 0.001});
  expect_close(lstsq(a, matmul(a, make({2, 3}))), make({2, 3}));
}

TEST_P(LargeLinalg, FactorisationsAreAccurateAndIgnoreThreads) {
  constexpr int64_t n = 810;  // deeper than one block of a product
  const Var a = random({n, n}) + identity(n) * 3;
  const Var positive = gram(a) + identity(n) * n;
  const auto with_threads = [&](int threads) {
    const Context own(test_context(threads));
    return std::array{inverse(a), cholesky(positive)};
  };
  const auto [x, lower] = with_threads(1);
  const auto residual = norm(matmul(a, x) - identity(n)).item<double>();
  EXPECT_LT(residual, 10 * epsilon * (norm(a) * norm(x)).item<double>());
  expect_close(gram(lower), positive);
  for (const int threads : {2, 7}) {
    const auto results = with_threads(threads);
    expect_close(results[0], x, 0);
    expect_close(results[1], lower, 0);
  }
}

}  // namespace
}  // namespace reel::testing
