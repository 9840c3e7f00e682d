#include "reference.h"

#include <algorithm>

namespace reel::reference {
namespace {

using std::int64_t;

Shape broadcast(Shape a, Shape b) {
  while (a.size() < b.size()) a.insert(0, 1);
  while (b.size() < a.size()) b.insert(0, 1);
  for (int d = 0; d < a.size(); ++d) a[d] = a[d] == 1 ? b[d] : a[d];
  return a;
}

bool names(const Dims& dims, int dim, int rank) {
  return std::ranges::any_of(dims, [&](int64_t named) { return (named + rank) % rank == dim; });
}

int64_t window_count(int64_t size, int64_t kernel, int64_t stride, int64_t padding,
                     int64_t dilation = 1) {
  return (size + 2 * padding - dilation * (kernel - 1) - 1) / stride + 1;
}

/// `reduce` gets the inputs under each window, without the padding.
Array pool(const Array& x, Size2d kernel, Size2d stride, Size2d padding,
           const std::function<Real(const std::vector<Real>&)>& reduce) {
  const Shape shape = {x.shape[0], x.shape[1],
                       window_count(x.shape[2], kernel.height, stride.height, padding.height),
                       window_count(x.shape[3], kernel.width, stride.width, padding.width)};
  return tabulate(shape, [&](const Index& out) {
    std::vector<Real> window;
    for_each_index({kernel.height, kernel.width}, [&](const Index& tap) {
      const int64_t row = out[2] * stride.height - padding.height + tap[0];
      const int64_t column = out[3] * stride.width - padding.width + tap[1];
      if (row < 0 || row >= x.shape[2] || column < 0 || column >= x.shape[3]) return;
      window.push_back(x[{out[0], out[1], row, column}]);
    });
    return reduce(window);
  });
}

Dims all_but_channels(const Array& x) {
  Dims dims = all_dims(x.shape);
  dims.erase(1);
  return dims;
}

Array mean_of_all(const Array& x) { return mean(x, all_dims(x.shape)); }

}  // namespace

Real relu(Real x) {
  Real y = x.value > 0 ? x : 0;
  y.at_corner = std::abs(x.value) < 1e-3;
  return y;
}

int64_t Array::offset(const Index& index) const {
  const int surplus = index.size() - shape.size();
  int64_t offset = 0;
  for (int d = 0; d < shape.size(); ++d) {
    offset = offset * shape[d] + (shape[d] == 1 ? 0 : index[surplus + d]);
  }
  return offset;
}

void for_each_index(const Shape& shape, const std::function<void(const Index&)>& visit) {
  Index index = shape;
  std::ranges::fill(index, 0);
  for (int64_t left = shape.numel(); left > 0; --left) {
    visit(index);
    for (int d = shape.size() - 1; d >= 0 && ++index[d] == shape[d]; --d) index[d] = 0;
  }
}

Array tabulate(const Shape& shape, const std::function<Real(const Index&)>& element) {
  Array result(shape);
  auto next = result.values.begin();
  for_each_index(shape, [&](const Index& index) { *next++ = element(index); });
  return result;
}

Array map(const Array& x, const std::function<Real(Real)>& formula) {
  return tabulate(x.shape, [&](const Index& i) { return formula(x[i]); });
}

Array zip(const Array& a, const Array& b, const std::function<Real(Real, Real)>& formula) {
  return tabulate(broadcast(a.shape, b.shape), [&](const Index& i) { return formula(a[i], b[i]); });
}

Array activate(const Array& x, Activation activation) {
  switch (activation) {
    case Activation::none: break;
    case Activation::relu: return map(x, relu);
    case Activation::sigmoid: return map(x, sigmoid);
    case Activation::silu: return map(x, [](Real v) { return v * sigmoid(v); });
    case Activation::gelu:
      return map(x, [](Real v) { return v * (1 + erf(v / std::numbers::sqrt2)) / 2; });
    case Activation::gelu_tanh:
      return map(x, [](Real v) {
        return v * sigmoid(std::sqrt(8 / std::numbers::pi) * (v + 0.044715 * v * v * v));
      });
  }
  return x;
}

Dims all_dims(const Shape& shape) {
  Dims dims;
  for (int d = 0; d < shape.size(); ++d) dims.push_back(d);
  return dims;
}

Array sum(const Array& x, const Dims& dims, bool keepdim) {
  Shape kept;
  Shape dropped;
  for (int d = 0; d < x.shape.size(); ++d) {
    const bool summed = names(dims, d, x.shape.size());
    kept.push_back(summed ? 1 : x.shape[d]);
    if (!summed) dropped.push_back(x.shape[d]);
  }
  Array total(kept);
  for_each_index(x.shape, [&](const Index& i) { total[i] = total[i] + x[i]; });
  return keepdim ? total : reshape(total, dropped);
}

Array mean(const Array& x, const Dims& dims, bool keepdim) {
  double count = 1;
  for (int d = 0; d < x.shape.size(); ++d) count *= names(dims, d, x.shape.size()) ? x.shape[d] : 1;
  return map(sum(x, dims, keepdim), [&](Real total) { return total / count; });
}

Array reshape(const Array& x, const Shape& shape) {
  Array result = x;
  result.shape = shape;
  return result;
}

Array permute(const Array& x, const Dims& order) {
  Shape shape;
  for (const int64_t d : order) shape.push_back(x.shape[d]);
  return tabulate(shape, [&](const Index& out) {
    Index in = out;
    for (int d = 0; d < order.size(); ++d) in[order[d]] = out[d];
    return x[in];
  });
}

Array take(const Array& x, int dim, int64_t first, int64_t count, int64_t step) {
  Shape shape = x.shape;
  shape[dim] = count;
  return tabulate(shape, [&](Index i) {
    i[dim] = first + i[dim] * step;
    return x[i];
  });
}

Array softmax(const Array& x, int dim) {
  const Array powers = map(x, exp);
  return zip(powers, sum(powers, {dim}, true), std::divides());
}

Array matmul(const Array& a, const Array& b) {
  const int64_t m = a.shape[a.shape.size() - 2];
  const int64_t k = a.shape[a.shape.size() - 1];
  const int64_t n = b.shape[b.shape.size() - 1];
  const auto batch_of = [](const Shape& shape) {
    return Shape(std::span(shape.begin(), shape.end() - 2));
  };
  Shape shape = broadcast(batch_of(a.shape), batch_of(b.shape));
  const int row = shape.size();
  const int column = row + 1;
  shape.push_back(m);
  shape.push_back(n);
  return tabulate(shape, [&](const Index& out) {
    Index left = out;
    Index right = out;
    left[column] = right[row] = 0;
    const int64_t a_row = a.offset(left);
    const int64_t b_column = b.offset(right);
    Real total = 0;
    for (int64_t i = 0; i < k; ++i)
      total = total + a.values[a_row + i] * b.values[b_column + i * n];
    return total;
  });
}

Array linear(const Array& x, const Array& weight) {
  if (x.shape.size() > 1) return matmul(x, permute(weight, {1, 0}));
  return reshape(linear(reshape(x, {1, x.shape[0]}), weight), {weight.shape[0]});
}

Array conv2d(const Array& x, const Array& weight, const Conv2dOptions& options) {
  const Size2d stride = options.stride;
  const Size2d padding = options.padding;
  const Size2d dilation = options.dilation;
  const int64_t height = x.shape[2];
  const int64_t width = x.shape[3];
  const int64_t group_in = weight.shape[1];
  const int64_t group_out = weight.shape[0] / options.groups;
  const Size2d kernel = {weight.shape[2], weight.shape[3]};
  const Shape shape = {
      x.shape[0], weight.shape[0],
      window_count(height, kernel.height, stride.height, padding.height, dilation.height),
      window_count(width, kernel.width, stride.width, padding.width, dilation.width)};
  return tabulate(shape, [&](const Index& out) {
    Real total = 0;
    for (int64_t i = 0; i < kernel.height; ++i) {
      for (int64_t j = 0; j < kernel.width; ++j) {
        const int64_t row = out[2] * stride.height - padding.height + i * dilation.height;
        const int64_t column = out[3] * stride.width - padding.width + j * dilation.width;
        if (row < 0 || row >= height || column < 0 || column >= width) continue;
        const int64_t pixel = x.offset({out[0], out[1] / group_out * group_in, row, column});
        const int64_t tap = weight.offset({out[1], 0, i, j});
        for (int64_t c = 0; c < group_in; ++c) {
          total = total + x.values[pixel + c * height * width] *
                              weight.values[tap + c * kernel.height * kernel.width];
        }
      }
    }
    return total;
  });
}

Array max_pool2d(const Array& x, Size2d kernel, Size2d stride, Size2d padding) {
  return pool(x, kernel, stride, padding, [](const std::vector<Real>& window) {
    return *std::ranges::max_element(window, {}, &Real::value);
  });
}

Array avg_pool2d(const Array& x, Size2d kernel, Size2d stride, Size2d padding) {
  return pool(x, kernel, stride, padding, [&](const std::vector<Real>& window) {
    Real total = 0;
    for (const Real& value : window) total = total + value;
    return total / double(kernel.height * kernel.width);
  });
}

Array per_channel(const Array& values, const Array& like) {
  Shape shape = values.shape;
  while (shape.size() < like.shape.size() - 1) shape.push_back(1);
  return reshape(values, shape);
}

Array channel_mean(const Array& x) { return mean(x, all_but_channels(x)); }

Array channel_variance(const Array& x, int correction) {
  const Array squares = zip(x, per_channel(channel_mean(x), x),
                            [](Real value, Real mean) { return (value - mean) * (value - mean); });
  const int64_t count = x.shape.numel() / x.shape[1];
  return map(sum(squares, all_but_channels(x)),
             [&](Real total) { return total / double(count - correction); });
}

Array batch_norm(const Array& x, const Array& weight, const Array& bias, const Array& mean,
                 const Array& variance, double eps) {
  return tabulate(x.shape, [&](const Index& i) {
    const Index c = {i[1]};
    return (x[i] - mean[c]) / sqrt(variance[c] + eps) * weight[c] + bias[c];
  });
}

Array one_hot(const Array& indices, int64_t classes) {
  return tabulate({indices.shape[0], classes},
                  [&](const Index& i) { return indices[{i[0]}].value == double(i[1]) ? 1 : 0; });
}

Array cross_entropy(const Array& logits, const Array& probabilities) {
  const Array terms = zip(softmax(logits, 1), probabilities,
                          [](Real predicted, Real target) { return -target * log(predicted); });
  return mean_of_all(sum(terms, {1}));
}

Array binary_cross_entropy(const Array& logits, const Array& target) {
  return mean_of_all(zip(logits, target, [](Real x, Real y) {
    return -(y * logsigmoid(x) + (1 - y) * logsigmoid(-x));
  }));
}

Array mse_loss(const Array& input, const Array& target) {
  return mean_of_all(zip(input, target, [](Real x, Real y) { return (x - y) * (x - y); }));
}

}  // namespace reel::reference
