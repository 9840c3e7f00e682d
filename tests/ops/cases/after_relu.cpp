// Ops that apply the gradient of the ReLU before them, alone and beside ops that do not.
#include "family.h"

namespace reel::testing {
namespace {

Input filter_for(const Shape& x, int64_t side, int64_t groups = 1) {
  const int64_t fan_in = x[1] / groups * side * side;
  const double bound = 2 / std::sqrt(double(fan_in));
  return {{x[1], x[1] / groups, side, side}, -bound, bound};
}

Case then_conv(const Shape& x, int64_t side, const Conv2dOptions& options) {
  return binary(
      "ReluThenConv", {x}, filter_for(x, side, options.groups),
      [=](const Var& a, const Var& filter) { return conv2d(relu(a), filter, {}, options); },
      [=](const ref::Array& a, const ref::Array& filter) {
        return ref::conv2d(ref::activate(a, Activation::relu), filter, options);
      });
}

// A convolution with its own ReLU, whose output y goes into `rest(y, filter)`.
template <class Rest>
Case after_conv(const std::string& name, const Rest& rest) {
  const Shape x = {2, 19, 6, 7};
  return binary(
      "ConvReluThen" + name, {x}, filter_for(x, 3),
      [=](const Var& a, const Var& filter) {
        return rest(conv2d(a, filter, {}, {.padding = 1, .activation = Activation::relu}), filter);
      },
      [=](const ref::Array& a, const ref::Array& filter) {
        return rest(ref::activate(ref::conv2d(a, filter, {.padding = 1}), Activation::relu),
                    filter);
      });
}

Var conv(const Var& y, const Var& filter) { return conv2d(y, filter, {}, {.padding = 1}); }
ref::Array conv(const ref::Array& y, const ref::Array& filter) {
  return ref::conv2d(y, filter, {.padding = 1});
}

Var pool(const Var& y) { return max_pool2d(y, 3, {.stride = 1, .padding = 1}); }
ref::Array pool(const ref::Array& y) { return ref::max_pool2d(y, 3, 1, 1); }

Var added(const Var& a, const Var& b) { return a + b; }
ref::Array added(const ref::Array& a, const ref::Array& b) { return ref::zip(a, b, std::plus()); }

}  // namespace

void add_after_relu(Table& table) {
  table.insert(
      table.end(),
      {then_conv({2, 16, 8, 8}, 3, {.padding = 1}), then_conv({3, 70, 5, 9}, 3, {.padding = 1}),
       then_conv({2, 5, 6, 7}, 5, {.padding = 2}), then_conv({2, 3, 7, 8}, 3, {.stride = 2}),
       then_conv({2, 9, 3, 4}, 1, {}), then_conv({2, 9, 5, 4}, 3, {.padding = 1, .groups = 9}),
       after_conv("Conv", [](const auto& y, const auto& w) { return conv(y, w); }),
       after_conv("Pool", [](const auto& y, const auto&) { return pool(y); }),
       after_conv("Both", [](const auto& y, const auto& w) { return added(conv(y, w), pool(y)); }),
       after_conv("Residual", [](const auto& y, const auto& w) { return added(y, conv(y, w)); }),
       after_conv("Branches", [](const auto& y, const auto& w) {
         const auto doubled = added(y, y);
         return added(doubled, conv(y, w));
       })});

  // Most windows hold nothing above zero.
  table.push_back(unary(
      "ReluThenPool", {{3, 37, 4, 5}, -9, 1}, [](const Var& x) { return max_pool2d(relu(x), 2); },
      [](const ref::Array& x) {
        return ref::max_pool2d(ref::activate(x, Activation::relu), 2, 2, 0);
      }));
  table.push_back(
      {"BatchNormReluThenPool",
       {{{3, 5, 4, 4}}, positive({5}), {{5}, -2, -1}},
       [](const Vars& v) {
         return pool(batch_norm(v[0], v[1], v[2], {}, {.activation = Activation::relu}));
       },
       [](const Arrays& a) {
         return pool(
             ref::activate(ref::batch_norm(a[0], a[1], a[2], ref::channel_mean(a[0]),
                                           ref::channel_variance(a[0], 0), BatchNormOptions().eps),
                           Activation::relu));
       }});
}

}  // namespace reel::testing
