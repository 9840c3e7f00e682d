// The ops that change an image's size, and the others of a U-Net's and a ResNet's blocks.
#include <algorithm>

#include "family.h"

namespace reel::testing {
namespace {

Real spread_to(const ref::Index& at, const Arrays& a, const ConvTranspose2dOptions& o) {
  const Shape& x = a[0].shape;
  const Shape& weight = a[1].shape;
  const int64_t group = at[1] / weight[1];
  const int64_t each = x[1] / o.groups;
  Real sum = a[2][{at[1]}];
  ref::for_each_index({each, weight[2], weight[3]}, [&](const ref::Index& tap) {
    const int64_t row = at[2] + o.padding.height - tap[1] * o.dilation.height;
    const int64_t column = at[3] + o.padding.width - tap[2] * o.dilation.width;
    if (row < 0 || row % o.stride.height != 0 || row / o.stride.height >= x[2]) return;
    if (column < 0 || column % o.stride.width != 0 || column / o.stride.width >= x[3]) return;
    const int64_t in = group * each + tap[0];
    sum = sum + a[0][{at[0], in, row / o.stride.height, column / o.stride.width}] *
                    a[1][{in, at[1] % weight[1], tap[1], tap[2]}];
  });
  return sum;
}

void add_transposed_convolutions(Table& table) {
  struct Entry {
    Shape x, weight, y;
    ConvTranspose2dOptions options;
  };
  for (const Entry& e : std::initializer_list<Entry>{
           {{2, 17, 3, 5}, {17, 9, 2, 2}, {2, 9, 6, 10}, {.stride = 2}},
           {{1, 4, 4, 3}, {4, 3, 3, 2}, {1, 6, 8, 11}, {{2, 3}, {1, 0}, {1, 2}, 2, {1, 2}}},
           {{2, 8, 8, 8}, {8, 5, 3, 3}, {2, 5, 8, 8}, {.padding = 1}},
           {{1, 5, 3, 3}, {5, 1, 4, 4}, {1, 5, 6, 6}, {.stride = 2, .padding = 1, .groups = 5}},
           {{1, 3, 2, 2}, {3, 2, 1, 1}, {1, 2, 5, 5}, {.stride = 3, .output_padding = 1}},
           {{0, 2, 2, 2}, {2, 3, 2, 2}, {0, 3, 3, 3}, {}}}) {
    table.push_back({"ConvTranspose",
                     {{e.x}, {e.weight}, {{e.y[1]}}},
                     [=](const Vars& v) { return conv_transpose2d(v[0], v[1], v[2], e.options); },
                     [=](const Arrays& a) {
                       return ref::tabulate(
                           e.y, [&](const ref::Index& at) { return spread_to(at, a, e.options); });
                     }});
  }
}

ref::Array interpolated(const ref::Array& x, int dim, int64_t size, Interpolation mode,
                        bool align_corners) {
  Shape shape = x.shape;
  const int64_t in = std::exchange(shape[dim], size);
  return ref::tabulate(shape, [&](ref::Index at) {
    const int64_t out = at[dim];
    const auto input = [&](int64_t place) {
      at[dim] = std::clamp<int64_t>(place, 0, in - 1);
      return x[at];
    };
    if (mode == Interpolation::nearest) return input(out * in / size);
    const double place = align_corners
                             ? double(out * (in - 1)) / double(std::max<int64_t>(size - 1, 1))
                             : (double(out) + 0.5) * double(in) / double(size) - 0.5;
    const auto left = int64_t(std::floor(place));
    const double t = place - double(left);
    const double u = 1 - t;
    if (mode == Interpolation::linear) return u * input(left) + t * input(left + 1);
    // A Hermite spline, whose slopes are three quarters of the differences.
    const Real before = input(left - 1);
    const Real first = input(left);
    const Real second = input(left + 1);
    const Real after = input(left + 2);
    return u * u * ((1 + 2 * t) * first + 0.75 * t * (second - before)) +
           t * t * ((1 + 2 * u) * second - 0.75 * u * (after - first));
  });
}

void add_interpolation(Table& table) {
  using enum Interpolation;
  for (const auto& [x, size] : ShapePairs{{{2, 17, 3, 4}, {6, 8}},
                                          {{1, 3, 9, 14}, {20, 5}},
                                          {{1, 2, 1, 5}, {3, 1}},
                                          {{0, 2, 2, 2}, {3, 3}}}) {
    for (const auto& [mode, align] : {std::pair(nearest, false),
                                      {linear, false},
                                      {linear, true},
                                      {cubic, false},
                                      {cubic, true}}) {
      table.push_back(unary(
          "Interpolate", {x},
          [size = size, mode = mode, align = align](const Var& v) {
            return interpolate(v, size, mode, align);
          },
          [size = size, mode = mode, align = align](const ref::Array& a) {
            return interpolated(interpolated(a, 2, size[0], mode, align), 3, size[1], mode, align);
          }));
    }
  }
}

// 3 x 3 windows at a stride of 2, the last of which hangs over along an even side.
ref::Array pooled_to_the_end(const ref::Array& x, bool averages) {
  return ref::tabulate(
      {x.shape[0], x.shape[1], x.shape[2] / 2, x.shape[3] / 2}, [&](const ref::Index& at) {
        std::vector<Real> window;
        ref::for_each_index({3, 3}, [&](const ref::Index& tap) {
          const ref::Index from{at[0], at[1], 2 * at[2] + tap[0], 2 * at[3] + tap[1]};
          if (from[2] < x.shape[2] && from[3] < x.shape[3]) window.push_back(x[from]);
        });
        if (!averages) return std::ranges::max(window, {}, &Real::value);
        Real sum = 0;
        for (const Real each : window) sum = sum + each;
        return sum / double(window.size());
      });
}

ref::Array group_normed(const Arrays& a, int64_t groups) {
  const Shape& shape = a[0].shape;
  const ref::Array rows =
      ref::reshape(a[0], {shape[0], groups, shape[1] * shape[2] * shape[3] / groups});
  const ref::Array centred = ref::zip(rows, ref::mean(rows, {2}, true), std::minus<>());
  const ref::Array y =
      ref::reshape(ref::zip(centred, ref::mean(times(centred, centred), {2}, true),
                            [](Real x, Real variance) { return x / sqrt(variance + 1e-5); }),
                   shape);
  return plus(times(y, ref::per_channel(a[1], y)), ref::per_channel(a[2], y));
}

}  // namespace

void add_resampling(Table& table) {
  add_transposed_convolutions(table);
  add_interpolation(table);
  for (const Shape& x : Shapes{{2, 17, 6, 7}, {1, 3, 2, 4}}) {
    const Pool2dOptions options{.stride = 2, .ceil_mode = true};
    table.push_back(unary(
        "MaxPoolCeil", {x, -9, -1}, [=](const Var& v) { return max_pool2d(v, 3, options); },
        [](const ref::Array& a) { return pooled_to_the_end(a, false); }));
    table.push_back(unary(
        "AvgPoolCeil", {x}, [=](const Var& v) { return avg_pool2d(v, 3, options); },
        [](const ref::Array& a) { return pooled_to_the_end(a, true); }));
    table.push_back(
        binary("AddRelu", {x}, {x}, add_relu, [](const ref::Array& a, const ref::Array& b) {
          return ref::activate(plus(a, b), Activation::relu);
        }));
  }
  for (const int64_t groups : {1, 2, 6}) {
    table.push_back({"GroupNorm",
                     {{{2, 6, 3, 5}}, {{6}}, {{6}}},
                     [=](const Vars& v) { return group_norm(v[0], groups, v[1], v[2]); },
                     [=](const Arrays& a) { return group_normed(a, groups); }});
  }
}

}  // namespace reel::testing
