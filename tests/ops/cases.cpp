// The table of op cases. table_test.cpp puts every entry through every check.
//
// Sizes lie on both sides of the SIMD widths (4, 8, 16, 64), the matrix tiles and blocks (6 rows;
// 256 and 512), the GPU's warps and blocks (32, 256, 1024), the 4x4 Winograd tile, and the size at
// which work is split among threads (32768).
#include "cases.h"

#include <array>
#include <utility>

#include "reel/kernels/tensors.h"

namespace reel::testing {
namespace {

namespace ref = reference;
using ref::Real;
using std::int64_t;
using Kind = Input::Kind;
using Table = std::vector<Case>;
using Shapes = std::initializer_list<Shape>;
using ShapePairs = std::initializer_list<std::pair<Shape, Shape>>;

constexpr std::array activations{Activation::none, Activation::relu, Activation::sigmoid};

std::string with(const std::string& name, Activation activation) {
  if (activation == Activation::none) return name;
  return name + (activation == Activation::relu ? "Relu" : "Sigmoid");
}

Input positive(const Shape& shape) { return {shape, 0.5, 2}; }
Input wide(const Shape& shape) { return {shape, -12, 12}; }
Input constant(const Shape& shape, double low, double high) {
  return {shape, low, high, Kind::constant};
}

// Each family turns a few settings into a case.

Case unary(const std::string& name, const Input& x, const std::function<Var(const Var&)>& op,
           const std::function<ref::Array(const ref::Array&)>& reference) {
  return {name,
          {x},
          [=](const Vars& in) { return op(in[0]); },
          [=](const Arrays& in) { return reference(in[0]); }};
}

/// `formula` is written once, for Vars and for the reference's numbers.
template <class Formula>
Case elementwise(const std::string& name, const Input& x, Formula formula) {
  return unary(name, x, formula, [=](const ref::Array& in) { return ref::map(in, formula); });
}

Case binary(const std::string& name, const Input& a, const Input& b,
            const std::function<Var(const Var&, const Var&)>& op,
            const std::function<ref::Array(const ref::Array&, const ref::Array&)>& reference) {
  return {name,
          {a, b},
          [=](const Vars& in) { return op(in[0], in[1]); },
          [=](const Arrays& in) { return reference(in[0], in[1]); }};
}

template <class Formula>
Case elementwise(const std::string& name, const Input& a, const Input& b, Formula formula) {
  return binary(name, a, b, formula,
                [=](const ref::Array& x, const ref::Array& y) { return ref::zip(x, y, formula); });
}

Case linear_case(const Shape& x, int64_t out, bool bias, Activation activation) {
  const int64_t in = x[x.size() - 1];
  const double bound = 2 / std::sqrt(double(in) + 1);
  std::vector<Input> inputs = {{x}, {{out, in}, -bound, bound}};
  if (bias) inputs.push_back({{out}});
  return {with("Linear", activation), inputs,
          [=](const Vars& v) { return linear(v[0], v[1], bias ? v[2] : Var(), {activation}); },
          [=](const Arrays& a) {
            const ref::Array y = ref::linear(a[0], a[1]);
            return ref::activate(bias ? ref::zip(y, a[2], std::plus()) : y, activation);
          }};
}

Case conv_case(const std::string& name, const Shape& x, int64_t out, Size2d kernel,
               const Conv2dOptions& options = {}, bool bias = true) {
  const Shape filter = {out, x[1] / options.groups, kernel.height, kernel.width};
  const double bound = 2 / std::sqrt(double(filter[1] * filter[2] * filter[3]));
  std::vector<Input> inputs = {{x}, {filter, -bound, bound}};
  if (bias) inputs.push_back({{out}});
  return {with("Conv" + name, options.activation), inputs,
          [=](const Vars& v) { return conv2d(v[0], v[1], bias ? v[2] : Var(), options); },
          [=](const Arrays& a) {
            ref::Array y = ref::conv2d(a[0], a[1], options);
            if (bias) y = ref::zip(y, ref::per_channel(a[2], y), std::plus());
            return ref::activate(y, options.activation);
          }};
}

Case batch_norm_case(const Shape& shape, const BatchNormOptions& options) {
  const Shape channels = {shape[1]};
  std::vector<Input> inputs = {{shape, 1, 4}, {channels, -2, 2}, {channels}};
  if (!options.training) {
    inputs.push_back(constant(channels, 2, 3));
    inputs.push_back(constant(channels, 0.5, 2));
  }
  return {with(options.training ? "BatchNorm" : "BatchNormEval", options.activation), inputs,
          [=](const Vars& v) {
            if (options.training) return batch_norm(v[0], v[1], v[2], {}, options);
            return batch_norm(v[0], v[1], v[2], {v[3].value(), v[4].value()}, options);
          },
          [=](const Arrays& a) {
            const ref::Array mean = options.training ? ref::channel_mean(a[0]) : a[3];
            const ref::Array variance = options.training ? ref::channel_variance(a[0], 0) : a[4];
            return ref::activate(ref::batch_norm(a[0], a[1], a[2], mean, variance, options.eps),
                                 options.activation);
          }};
}

/// The result is the running mean or variance after one batch.
Case running_statistic_case(const Shape& shape, bool variance) {
  constexpr double momentum = 0.3;
  return binary(
      variance ? "RunningVariance" : "RunningMean", constant(shape, 1, 4),
      constant({shape[1]}, 0.5, 2),
      [=](const Var& x, const Var& before) {
        const RunningStatistics running = {clone(before.value()), clone(before.value())};
        batch_norm(x, before, before, running, {.momentum = momentum});
        return variance ? running.variance : running.mean;
      },
      [=](const ref::Array& x, const ref::Array& before) {
        return ref::zip(before, variance ? ref::channel_variance(x, 1) : ref::channel_mean(x),
                        [](Real old, Real now) { return (1 - momentum) * old + momentum * now; });
      });
}

// The entries.

void add_elementwise(Table& table) {
  for (const auto& [a, b] : ShapePairs{{{}, {}},
                                       {{67}, {67}},
                                       {{5, 17}, {17}},
                                       {{4, 1}, {1, 3}},
                                       {{}, {3, 5}},
                                       {{2, 9, 3, 5}, {9, 1, 1}},
                                       {{2, 1, 3, 1, 2}, {4, 1, 5, 1}},
                                       {{0, 3}, {3}},
                                       {{131, 257}, {131, 1}}}) {
    table.push_back(elementwise("Add", {a}, {b}, std::plus()));
    table.push_back(elementwise("Subtract", {a}, {b}, std::minus()));
    table.push_back(elementwise("Multiply", {a}, {b}, std::multiplies()));
    table.push_back(elementwise("Divide", {a}, positive(b), std::divides()));
  }
  for (const int64_t n : {1,  3,  4,  5,   7,   8,   9,    15,   16,   17,    31,    32,    33,
                          63, 64, 65, 255, 256, 257, 1023, 1024, 1025, 32767, 32769, 100003}) {
    table.push_back(elementwise("Multiply", {{n}}, {{n}}, std::multiplies()));
  }
  const Shape rank_8 = {2, 1, 2, 3, 1, 2, 2, 3};
  table.push_back(elementwise("Add", {rank_8}, {{3, 2, 1, 2, 1, 2, 1}}, std::plus()));

  const Input x = positive({3, 7});
  table.insert(table.end(), {elementwise("PlusNumber", x, [](const auto& v) { return v + 1.5; }),
                             elementwise("MinusNumber", x, [](const auto& v) { return v - 1.5; }),
                             elementwise("TimesNumber", x, [](const auto& v) { return v * -0.3; }),
                             elementwise("OverNumber", x, [](const auto& v) { return v / 0.3; }),
                             elementwise("NumberPlus", x, [](const auto& v) { return 1.5 + v; }),
                             elementwise("NumberMinus", x, [](const auto& v) { return 1.5 - v; }),
                             elementwise("NumberTimes", x, [](const auto& v) { return -0.3 * v; }),
                             elementwise("NumberOver", x, [](const auto& v) { return 0.3 / v; }),
                             elementwise("Negate", x, [](const auto& v) { return -v; }),
                             elementwise("Doubled", x, [](const auto& v) { return v + v; }),
                             elementwise("Squared", x, [](const auto& v) { return v * v; })});
  // A sum hands one gradient to both operands; neither may then add into it.
  table.push_back(elementwise("Diamond", x, x, [](const auto& a, const auto& b) {
    const auto left = a * b;
    const auto right = a / b;
    const auto both = left * right;
    return (left + right) + both + left;
  }));

  for (const Shape& shape : Shapes{{}, {0}, {3, 5}, {2, 5, 3, 7}, {1025}, {33, 1001}}) {
    table.push_back(elementwise("Relu", {shape}, [](const auto& v) { return relu(v); }));
    table.push_back(
        elementwise("Sigmoid", {shape, -4, 4}, [](const auto& v) { return sigmoid(v); }));
    table.push_back(
        elementwise("LogSigmoid", {shape, -9, 4}, [](const auto& v) { return logsigmoid(v); }));
  }
}

void add_reductions(Table& table) {
  for (const Shape& shape :
       Shapes{{}, {0}, {1}, {7}, {33}, {4, 65}, {1025}, {2, 3, 4, 5}, {70001}}) {
    const Input x = {shape, -1, 2};
    const Dims all = ref::all_dims(shape);
    table.push_back(unary(
        "Sum", x, [](const Var& v) { return sum(v); },
        [=](const ref::Array& a) { return ref::sum(a, all); }));
    table.push_back(unary(
        "Mean", x, [](const Var& v) { return mean(v); },
        [=](const ref::Array& a) { return ref::mean(a, all); }));
  }
  bool keep = false;
  for (const auto& entry : ShapePairs{{{5, 3}, {0}},
                                      {{5, 3}, {-1}},
                                      {{5, 1}, {1}},
                                      {{3, 4}, {1, 0}},
                                      {{3, 33, 17}, {1}},
                                      {{2, 3, 4, 5}, {0, 2}},
                                      {{2, 3, 4, 5}, {3, 1}},
                                      {{3, 17, 4, 5}, {0, 2, 3}},
                                      {{3, 17, 4, 5}, {-2, -1}},
                                      {{0, 3}, {0}},
                                      {{0, 3}, {1}},
                                      {{1025, 2}, {0}},
                                      {{2, 1025}, {1}},
                                      {{3, 257}, {0}},
                                      {{257, 3}, {1}},
                                      {{1100, 65}, {0}},
                                      {{3, 33000}, {1}},
                                      {{33000, 3}, {0}},
                                      {{5, 300, 31}, {1}}}) {
    const Input x = {entry.first, -1, 2};
    const Dims dims = entry.second;
    keep = !keep;
    table.push_back(unary(
        "SumOver", x, [=](const Var& v) { return sum(v, dims, keep); },
        [=](const ref::Array& a) { return ref::sum(a, dims, keep); }));
    table.push_back(unary(
        "MeanOver", x, [=](const Var& v) { return mean(v, dims, !keep); },
        [=](const ref::Array& a) { return ref::mean(a, dims, !keep); }));
  }
}

void add_views(Table& table) {
  using A = const ref::Array&;
  using V = const Var&;
  const Input x = {{2, 3, 4, 5}};
  const Input big = {{9, 65, 8, 8}};
  table.insert(table.end(), {
                                unary(
                                    "Reshape", x, [](V v) { return reshape(v, {6, -1, 2}); },
                                    [](A a) { return ref::reshape(a, {6, 10, 2}); }),
                                unary(
                                    "Reshape", {{1, 1}}, [](V v) { return reshape(v, {}); },
                                    [](A a) { return ref::reshape(a, {}); }),
                                unary(
                                    "Reshape", {{0, 4}}, [](V v) { return reshape(v, {2, 0, 2}); },
                                    [](A a) { return ref::reshape(a, {2, 0, 2}); }),
                                unary(
                                    "Flatten", x, [](V v) { return flatten(v); },
                                    [](A a) { return ref::reshape(a, {2, 60}); }),
                                unary(
                                    "Flatten", big, [](V v) { return flatten(v); },
                                    [](A a) { return ref::reshape(a, {9, 4160}); }),
                                unary(
                                    "Flatten", {{0, 3, 2}}, [](V v) { return flatten(v); },
                                    [](A a) { return ref::reshape(a, {0, 6}); }),
                                unary(
                                    "FlattenAll", x, [](V v) { return flatten(v, 0); },
                                    [](A a) { return ref::reshape(a, {120}); }),
                                unary(
                                    "FlattenLast", x, [](V v) { return flatten(v, -2); },
                                    [](A a) { return ref::reshape(a, {2, 3, 20}); }),
                                unary(
                                    "Permute", x, [](V v) { return permute(v, {2, 0, -1, 1}); },
                                    [](A a) { return ref::permute(a, {2, 0, 3, 1}); }),
                                unary(
                                    "Transpose", x, [](V v) { return transpose(v, -1, 1); },
                                    [](A a) { return ref::permute(a, {0, 3, 2, 1}); }),
                                unary(
                                    "Slice", x, [](V v) { return slice(v, 1, 1, 3); },
                                    [](A a) { return ref::take(a, 1, 1, 2, 1); }),
                                unary(
                                    "Slice", big, [](V v) { return slice(v, 1, 1, 64); },
                                    [](A a) { return ref::take(a, 1, 1, 63, 1); }),
                                unary(
                                    "SliceStepped", x, [](V v) { return slice(v, -1, -4, 99, 2); },
                                    [](A a) { return ref::take(a, 3, 1, 2, 2); }),
                                unary(
                                    "SliceEmpty", x, [](V v) { return slice(v, 2, 3, 1); },
                                    [](A a) { return ref::take(a, 2, 0, 0, 1); }),
                                unary(
                                    "SlicesOverlapping", {{7}},
                                    [](V v) { return slice(v, 0, 0, 5) * slice(v, 0, 2, 7); },
                                    [](A a) {
                                      return ref::zip(ref::take(a, 0, 0, 5, 1),
                                                      ref::take(a, 0, 2, 5, 1), std::multiplies());
                                    }),
                            });
}

void add_products(Table& table) {
  // m, k, n
  for (const Shape& s :
       Shapes{{1, 1, 1},      {1, 9, 1},    {9, 1, 9},      {1, 17, 65},   {67, 17, 1},
              {5, 3, 4},      {6, 8, 16},   {7, 9, 17},     {12, 16, 64},  {13, 15, 63},
              {11, 33, 65},   {2, 7, 31},   {3, 5, 33},     {4, 4, 48},    {25, 6, 129},
              {3, 255, 8},    {3, 257, 9},  {7, 513, 15},   {7, 5, 257},   {301, 5, 7},
              {0, 3, 4},      {3, 0, 4},    {3, 4, 0},      {6, 256, 256}, {64, 512, 32},
              {5, 1030, 530}, {2, 9000, 3}, {397, 70, 259}, {131, 521, 97}}) {
    table.push_back(binary("Matmul", {{s[0], s[1]}}, {{s[1], s[2]}}, matmul, ref::matmul));
  }
  for (const auto& [a, b] : ShapePairs{{{3, 4, 5}, {3, 5, 2}},
                                       {{3, 4, 5}, {5, 2}},
                                       {{4, 5}, {3, 5, 2}},
                                       {{1, 4, 5}, {3, 5, 2}},
                                       {{2, 1, 3, 4}, {3, 4, 2}},
                                       {{2, 3, 7, 9}, {2, 1, 9, 17}},
                                       {{0, 3, 4}, {4, 2}},
                                       {{3, 4}, {0, 4, 2}},
                                       {{2, 3, 0}, {2, 0, 4}},
                                       {{37, 20, 33}, {37, 33, 18}}}) {
    table.push_back(binary("Matmul", {a}, {b}, matmul, ref::matmul));
  }
  table.push_back(unary(
      "MatmulSquared", {{7, 7}}, [](const Var& v) { return matmul(v, v); },
      [](const ref::Array& a) { return ref::matmul(a, a); }));

  for (const Activation activation : activations) {
    for (const bool bias : {true, false}) {
      table.push_back(linear_case({5, 7}, 3, bias, activation));
      table.push_back(linear_case({13, 33}, 65, bias, activation));
    }
    table.push_back(linear_case({7, 520}, 17, true, activation));  // activated after the last block
    table.push_back(linear_case({3, 0}, 4, true, activation));
  }
  table.insert(table.end(), {linear_case({7}, 3, true, Activation::none),
                             linear_case({2, 3, 5}, 4, true, Activation::relu),
                             linear_case({1, 40}, 70, true, Activation::relu),
                             linear_case({40, 9}, 1, true, Activation::sigmoid),
                             linear_case({0, 5}, 3, true, Activation::relu),
                             linear_case({4, 5}, 0, true, Activation::none),
                             linear_case({64, 144}, 72, true, Activation::relu),
                             linear_case({130, 300}, 270, true, Activation::relu)});
}

void add_convolutions(Table& table) {
  // N, in, H, W, out, padding: 3x3 at stride 1, which is Winograd's ground.
  for (const Shape& s :
       Shapes{{1, 1, 1, 1, 1, 1},      {2, 2, 1, 1, 3, 2},     {1, 1, 3, 3, 1, 0},
              {2, 3, 2, 5, 2, 1},      {2, 2, 4, 4, 3, 1},     {1, 3, 6, 6, 4, 0},
              {1, 4, 7, 5, 5, 0},      {2, 7, 8, 8, 16, 1},    {1, 8, 9, 3, 9, 2},
              {1, 16, 1, 9, 15, 1},    {1, 17, 5, 5, 8, 1},    {2, 16, 8, 8, 16, 1},
              {1, 15, 17, 13, 17, 1},  {1, 20, 11, 6, 33, 0},  {1, 33, 6, 7, 18, 2},
              {3, 70, 3, 3, 1, 1},     {3, 1, 5, 4, 70, 1},    {1, 16, 4, 4, 16, 3},
              {0, 16, 5, 5, 16, 1},    {2, 64, 8, 8, 64, 1},   {3, 70, 5, 9, 65, 1},
              {21, 17, 17, 13, 19, 1}, {101, 32, 8, 8, 16, 1}, {37, 16, 13, 14, 24, 0},
              {1, 270, 4, 5, 20, 1}}) {
    table.push_back(conv_case("Padding" + std::to_string(s[5]), {s[0], s[1], s[2], s[3]}, s[4], 3,
                              {.padding = s[5]}));
  }
  for (const Activation activation : activations) {
    const bool bias = activation != Activation::none;
    table.insert(
        table.end(),
        {conv_case("", {2, 17, 5, 6}, 20, 3, {.padding = 1, .activation = activation}, bias),
         conv_case("", {2, 3, 4, 4}, 2, 3, {.padding = 1, .activation = activation}, !bias),
         conv_case("", {2, 9, 3, 4}, 17, 1, {.activation = activation}, bias),
         conv_case("Groups", {2, 4, 5, 5}, 6, 2, {.groups = 2, .activation = activation}, bias)});
  }
  table.insert(
      table.end(),
      {conv_case("PaddingUneven", {2, 16, 6, 7}, 16, 3, {.padding = {0, 2}}),
       conv_case("Stride", {2, 3, 7, 8}, 4, 3, {.stride = 2, .padding = 1}),
       conv_case("Stride", {1, 16, 9, 9}, 17, 3, {.stride = 2}),
       conv_case("Stride", {2, 3, 23, 20}, 8, 11, {.stride = 4, .padding = 2}),
       conv_case("Stride", {0, 3, 5, 5}, 4, 2, {.stride = 2}),
       conv_case("StrideUneven", {1, 16, 6, 7}, 16, 3, {.stride = {1, 2}, .padding = 1}),
       conv_case("StridePastKernel", {2, 2, 8, 7}, 3, 2, {.stride = 3}),
       conv_case("Dilation", {1, 16, 7, 8}, 16, 3, {.padding = 2, .dilation = 2}),
       conv_case("DilationUneven", {1, 16, 5, 9}, 16, 3, {.dilation = {1, 3}}),
       conv_case("Groups", {1, 32, 5, 5}, 34, 3, {.padding = 1, .groups = 2}),
       conv_case("Groups", {2, 6, 3, 3}, 9, 1, {.groups = 3}),
       conv_case("Depthwise", {2, 9, 5, 4}, 9, 3, {.padding = 1, .groups = 9}),
       conv_case("Depthwise", {2, 3, 5, 4}, 6, 3, {.stride = 2, .groups = 3}),
       conv_case("PointStride", {2, 5, 5, 6}, 3, 1, {.stride = 2}),
       conv_case("PointPadding", {2, 5, 2, 3}, 3, 1, {.padding = 1}),
       conv_case("Point", {9, 64, 8, 8}, 65, 1),
       conv_case("Row", {2, 5, 8, 8}, 7, {1, 8}),
       conv_case("Column", {2, 5, 8, 8}, 7, {15, 1}, {.padding = {7, 0}}),
       conv_case("WholeImage", {3, 4, 5, 6}, 7, {5, 6}),
       conv_case("Everything", {2, 4, 9, 8}, 6, {2, 3},
                 {.stride = {2, 1}, .padding = {1, 2}, .dilation = {3, 2}, .groups = 2}),
       conv_case("Five", {11, 12, 15, 14}, 18, 5, {.padding = 2, .activation = Activation::relu}),
       conv_case("Stride", {9, 6, 31, 29}, 10, 3, {.stride = 2, .padding = 1, .groups = 2})});
}

void add_pooling(Table& table) {
  struct Entry {
    Shape x;
    Size2d kernel;
    Pool2dOptions options;
  };
  for (const Entry& e : std::initializer_list<Entry>{{{1, 1, 1, 1}, 1, {}},
                                                     {{2, 3, 4, 4}, 2, {}},
                                                     {{1, 17, 5, 7}, 2, {}},
                                                     {{2, 2, 7, 6}, 3, {.stride = 2}},
                                                     {{1, 9, 5, 4}, 3, {.stride = 1, .padding = 1}},
                                                     {{1, 4, 8, 9}, 2, {.stride = 3}},
                                                     {{2, 2, 6, 7}, {3, 2}, {}},
                                                     {{1, 5, 6, 7}, {2, 5}, {{1, 2}, {0, 2}}},
                                                     {{2, 65, 8, 8}, 8, {}},
                                                     {{1, 2, 17, 17}, 17, {}},
                                                     {{0, 3, 4, 4}, 2, {}},
                                                     {{7, 33, 15, 14}, 3, {2, 1}}}) {
    const Size2d stride = e.options.stride.height == 0 ? e.kernel : e.options.stride;
    const auto max_pool = [=](const Var& v) { return max_pool2d(v, e.kernel, e.options); };
    const auto max_reference = [=](const ref::Array& a) {
      return ref::max_pool2d(a, e.kernel, stride, e.options.padding);
    };
    // Negative, so that padding would win if it counted as zero.
    table.push_back(unary("MaxPool", {e.x, -9, -1}, max_pool, max_reference));
    table.push_back(
        unary("MaxPoolTies", {.shape = e.x, .high = 2, .whole = true}, max_pool, max_reference));
    table.push_back(unary(
        "AvgPool", {e.x, -1, 2}, [=](const Var& v) { return avg_pool2d(v, e.kernel, e.options); },
        [=](const ref::Array& a) {
          return ref::avg_pool2d(a, e.kernel, stride, e.options.padding);
        }));
  }
}

void add_batch_norm(Table& table) {
  for (const bool training : {true, false}) {
    for (const Activation activation : activations) {
      for (const Shape& shape : Shapes{{5, 3}, {3, 17, 2, 3}}) {
        table.push_back(batch_norm_case(shape, {.training = training, .activation = activation}));
      }
    }
    for (const Shape& shape : Shapes{{7, 1},
                                     {4, 3, 5},
                                     {1, 8, 3, 3},
                                     {2, 2, 2, 3, 2},
                                     {33, 16},
                                     {9, 65},
                                     {6, 257},
                                     {1025, 3},
                                     {13, 64, 8, 8},
                                     {9001, 5}}) {
      table.push_back(batch_norm_case(shape, {.training = training, .eps = 0.01}));
    }
  }
  table.push_back(batch_norm_case({11, 70, 7, 7}, {.activation = Activation::relu}));
  table.push_back(batch_norm_case({2, 4}, {.eps = 1}));
  table.push_back(batch_norm_case({1, 4}, {.training = false}));
  table.push_back(batch_norm_case({0, 4, 2, 2}, {.training = false}));
  for (const Shape& shape : Shapes{{2, 3}, {3, 17, 2, 3}, {700, 50}}) {
    table.push_back(running_statistic_case(shape, false));
    table.push_back(running_statistic_case(shape, true));
  }
}

void add_softmax_and_losses(Table& table) {
  const auto add_softmax = [&](const Shape& shape, int dim) {
    table.push_back(unary(
        "Softmax", {shape, -3, 3}, [=](const Var& v) { return softmax(v, dim); },
        [=](const ref::Array& a) { return ref::softmax(a, dim); }));
  };
  for (const Shape& shape : Shapes{{3, 1},
                                   {1, 2},
                                   {5, 7},
                                   {4, 16},
                                   {33, 17},
                                   {3, 31},
                                   {3, 33},
                                   {2, 65},
                                   {257, 10},
                                   {2, 257},
                                   {2, 1025},
                                   {0, 5},
                                   {9, 4096},
                                   {3301, 10}}) {
    const int64_t classes = shape[1];
    add_softmax(shape, -1);
    table.push_back(binary("CrossEntropy", wide(shape),
                           {{shape[0]}, 0, double(classes), Kind::indices, true}, cross_entropy,
                           [=](const ref::Array& logits, const ref::Array& target) {
                             return ref::cross_entropy(logits, ref::one_hot(target, classes));
                           }));
    // The rows of these targets do not sum to one.
    table.push_back(binary("CrossEntropy", wide(shape), constant(shape, 0, 1), cross_entropy,
                           ref::cross_entropy));
  }
  add_softmax({9}, 0);
  add_softmax({4, 3}, 0);
  add_softmax({2, 5, 3, 4}, 1);
  add_softmax({2, 5, 3}, -2);
  add_softmax({3, 0}, 1);

  for (const Shape& shape : Shapes{{}, {0, 2}, {7}, {5, 13}, {2, 3, 4, 5}, {1025}, {9, 4096}}) {
    table.push_back(binary("Bce", wide(shape), constant(shape, 0, 1),
                           binary_cross_entropy_with_logits, ref::binary_cross_entropy));
    table.push_back(binary("Mse", {shape}, positive(shape), mse_loss, ref::mse_loss));
  }
}

}  // namespace

std::vector<Case> op_cases() {
  Table table;
  add_elementwise(table);
  add_reductions(table);
  add_views(table);
  add_products(table);
  add_convolutions(table);
  add_pooling(table);
  add_batch_norm(table);
  add_softmax_and_losses(table);
  return table;
}

}  // namespace reel::testing
