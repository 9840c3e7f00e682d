// Seeded property tests: shapes, broadcasts, axes and windows that nobody chose. The table then
// tries each in every layout; tests/pytorch adds random strides.
#include "reel/autograd/linalg.h"
#include "reel/core/random.h"

#include "family.h"

namespace reel::testing {
namespace {

using ref::Array;

class Dice {
 public:
  explicit Dice(RandomStream stream) : random_(stream) {}

  int64_t from(int64_t least, int64_t most) { return least + random_.below(most - least + 1); }

  /// Mostly small sizes, and sometimes one that passes the SIMD widths.
  Shape shape(int64_t least_rank, int64_t most_rank) {
    Shape shape;
    for (int64_t rank = from(least_rank, most_rank); rank > 0; --rank) shape.push_back(from(1, 4));
    if (!shape.empty() && from(0, 2) == 0) shape[dim_of(shape)] = from(5, 37);
    return shape;
  }

  int dim_of(const Shape& shape) { return static_cast<int>(from(0, shape.size() - 1)); }

  /// A shape that broadcasts to `shape`.
  Shape shrunk(Shape shape) {
    for (int64_t& size : shape) size = from(0, 2) == 0 ? 1 : size;
    while (!shape.empty() && from(0, 3) == 0) shape.erase(0);
    return shape;
  }

  Dims order(const Shape& shape) { return Dims(random_.permutation(shape.size())); }

  /// At least one, in any order.
  Dims some_dims(const Shape& shape) {
    Dims dims = order(shape);
    for (int64_t surplus = dim_of(shape); surplus > 0; --surplus) dims.erase(0);
    return dims;
  }

 private:
  RandomSequence random_;
};

Case broadcast(Dice& dice) {
  const Shape shape = dice.shape(0, 5);
  const Input a{dice.shrunk(shape)};
  return elementwise("RandomBroadcast", a, positive(dice.shrunk(shape)),
                     [](const auto& x, const auto& y) { return (x - y) * x + x / y; });
}

Case reduction(Dice& dice) {
  const Shape shape = dice.shape(1, 5);
  const Dims dims = dice.some_dims(shape);
  const bool keep = dice.from(0, 1) == 1;
  return unary(
      "RandomReductions", {shape},
      [=](const Var& x) {
        return mean(x, dims, keep) + logsumexp(x, dims, keep) * norm(x, dims, keep);
      },
      [=](const Array& x) {
        const auto total = [&](Real (*term)(Real)) {
          return ref::sum(ref::map(x, term), dims, keep);
        };
        const Array product =
            ref::zip(total(ref::exp), total([](Real v) { return v * v; }),
                     [](Real powers, Real squares) { return log(powers) * sqrt(squares); });
        return ref::zip(ref::mean(x, dims, keep), product, std::plus());
      });
}

Case views(Dice& dice) {
  const Shape shape = dice.shape(1, 5);
  const Dims order = dice.order(shape);
  const int dim = dice.dim_of(shape);
  const int64_t size = shape[static_cast<int>(order[dim])];
  const int64_t first = dice.from(0, size - 1);
  const int64_t step = dice.from(1, 3);
  return unary(
      "RandomViews", {shape},
      [=](const Var& x) {
        return flatten(softmax(slice(permute(x, order), dim, first, size, step), 0), 0);
      },
      [=](const Array& x) {
        const int64_t count = (size - first + step - 1) / step;
        const Array y = ref::softmax(ref::take(ref::permute(x, order), dim, first, count, step), 0);
        return ref::reshape(y, {y.shape.numel()});
      });
}

Case product(Dice& dice) {
  const Shape batch = dice.shape(0, 2);
  const Shape sides{dice.from(1, 14), dice.from(1, 9), dice.from(1, 19)};
  const auto operand = [&](int first_side) {
    Shape shape = dice.shrunk(batch);
    shape.push_back(sides[first_side]);
    shape.push_back(sides[first_side + 1]);
    return Input{shape};
  };
  const Input left = operand(0);
  return binary("RandomMatmul", left, operand(1), matmul, ref::matmul);
}

Case convolution(Dice& dice) {
  const auto pair = [&](int64_t least, int64_t most) {
    return Size2d{dice.from(least, most), dice.from(least, most)};
  };
  const Size2d kernel = pair(1, 3);
  const Conv2dOptions options{pair(1, 3), pair(0, 2), pair(1, 2), dice.from(1, 3)};
  const Shape filter{options.groups * dice.from(1, 3), dice.from(1, 3), kernel.height,
                     kernel.width};
  const Shape x{dice.from(1, 2), options.groups * filter[1], dice.from(5, 9), dice.from(5, 9)};
  return binary(
      "RandomConv", {x}, {filter},
      [=](const Var& a, const Var& b) { return conv2d(a, b, {}, options); },
      [=](const Array& a, const Array& b) { return ref::conv2d(a, b, options); });
}

Case pooling(Dice& dice) {
  const Size2d kernel{dice.from(1, 4), dice.from(1, 4)};
  const Size2d stride{dice.from(1, 3), dice.from(1, 3)};
  const Size2d padding{dice.from(0, kernel.height / 2), dice.from(0, kernel.width / 2)};
  const Shape shape{dice.from(1, 2), dice.from(1, 9), dice.from(4, 8), dice.from(4, 8)};
  return unary(
      "RandomPools", {shape},
      [=](const Var& x) {
        return max_pool2d(x, kernel, {stride, padding}) - avg_pool2d(x, kernel, {stride, padding});
      },
      [=](const Array& x) {
        return ref::zip(ref::max_pool2d(x, kernel, stride, padding),
                        ref::avg_pool2d(x, kernel, stride, padding), std::minus());
      });
}

}  // namespace

void add_random_shapes(Table& table) {
  constexpr int rounds = 12;
  for (int round = 0; round < rounds; ++round) {
    Dice dice(RandomStream(0) / round);
    for (const auto make : {broadcast, reduction, views, product, convolution, pooling}) {
      table.push_back(make(dice));
    }
  }
}

}  // namespace reel::testing
