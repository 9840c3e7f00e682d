#include <algorithm>
#include <utility>

#include "reel/kernels/extreme.h"
#include "reel/kernels/formulas.h"

#include "reduced_shape.h"
#include "support.h"

namespace reel {

ReducedShape::ReducedShape(std::string_view op, const Shape& shape, const Axes& axes,
                           bool keepdim) {
  const Dims given = axes.dims().value_or(natural_order(shape.size()));
  for (const std::int64_t dim : given) {
    if (std::exchange(reduces[checked_dim(op, dim, shape.size())], true)) {
      fail("{}: {} names a dimension twice", op, to_string(given));
    }
  }
  Shape gone;
  for (int d = 0; d < shape.size(); ++d) {
    kept.push_back(reduces[d] ? 1 : shape[d]);
    if (reduces[d]) gone.push_back(shape[d]);
    if (reduces[d]) dims.push_back(d);
    if (keepdim || !reduces[d]) result.push_back(kept[d]);
  }
  count = gone.numel();
}

namespace {

using kernels::map;
using kernels::sum_to;

Var scaled_sum(const Op& op, const Var& x, const ReducedShape& reduction, double scale) {
  const auto backward = [kept = reduction.kept, scale, shape = x.shape()](const Tensor& dy,
                                                                          Gradients inputs) {
    const Tensor each = scale == 1 ? dy : map(kernels::Scale{.factor = scale}, dy);
    inputs[0].add(each.view(kept).expand(shape));
  };
  // With nothing to add, sum_to gives its input, which an optimizer may be about to overwrite.
  const Tensor y = sum_to(x.value(), reduction.kept, scale).view(reduction.result);
  return record(op, y.is_alias_of(x.value()) ? clone(y) : y, {x}, backward);
}

// The memory order in which to search: the reduced dimensions stand together, and for places
// in their logical order. That is the tensor's own if possible, which spares a copy.
Dims search_order(const Tensor& x, const ReducedShape& reduction, bool with_places) {
  Dims order = memory_order(x);
  const auto reduced = [&](std::int64_t dim) { return reduction.reduces[dim]; };
  auto* first = std::ranges::find_if(order, reduced);
  auto* stop = std::find_if_not(first, order.end(), reduced);
  if (std::none_of(stop, order.end(), reduced) && (!with_places || std::is_sorted(first, stop))) {
    return order;
  }
  order = {};
  for (const bool wanted : {false, true}) {
    for (int dim = 0; dim < x.dim(); ++dim) {
      if (reduced(dim) == wanted) order.push_back(dim);
    }
  }
  return order;
}

// In the shape `reduction.kept`. Integers are searched in float64.
kernels::Extremes search(std::string_view op, const Tensor& x, const ReducedShape& reduction,
                         double sign, bool with_places) {
  if (reduction.count == 0) {
    fail("{}: there is nothing to choose from in a tensor of shape {}", op, to_string(x.shape()));
  }
  const Dims order = search_order(x, reduction, with_places);
  Shape sizes{1, reduction.count, 1};
  int side = 0;
  for (const std::int64_t dim : order) {
    if (reduction.reduces[dim]) side = 2;
    sizes[side] *= reduction.kept[static_cast<int>(dim)];
  }
  const Tensor numbers = is_floating(x.dtype()) ? x : cast(x, DType::float64);
  const kernels::Extremes found = kernels::find_extremes(
      kernels::in_order(numbers, order).permute(order).view(sizes), sign, with_places);

  const Strides strides = dense_strides(reduction.kept, order);
  return {cast(found.values, x.dtype()).as_strided(reduction.kept, strides),
          with_places ? found.places.as_strided(reduction.kept, strides) : Tensor()};
}

Var extreme(std::string_view op, double sign, const Var& x, const Axes& axes, bool keepdim) {
  check_alike(op, {{"the input", x.value()}});
  const ReducedShape reduction(op, x.shape(), axes, keepdim);
  const Tensor best = search(op, x.value(), reduction, sign, /*with_places=*/false).values;
  const auto backward = [x = x.value(), best](const Tensor& dy, Gradients inputs) {
    const Tensor ties = map(kernels::Attains{}, x, best);
    const Tensor share = map(kernels::Divide{}, dy.view(best.shape()), sum_to(ties, best.shape()));
    kernels::map_into(ties, kernels::Multiply{}, ties, share);
    inputs[0].add(ties);
  };
  return record({op, {{"dims", reduction.dims}}}, best.view(reduction.result), {x}, backward);
}

Var place(std::string_view op, double sign, const Var& x, const Axes& axes, bool keepdim) {
  check_alike(op, {{"the input", x.value()}});
  const ReducedShape reduction(op, x.shape(), axes, keepdim);
  const Tensor places = search(op, x.value(), reduction, sign, /*with_places=*/true).places;
  return record({op, {{"dims", reduction.dims}}}, places.view(reduction.result), {x}, {});
}

}  // namespace

Var sum(const Var& x, const Axes& axes, bool keepdim) {
  check_alike("sum", {{"the input", x.value()}});
  if (!is_floating(x.dtype()))
    return cast(sum(cast(x, DType::float64), axes, keepdim), DType::int64);
  const ReducedShape reduction("sum", x.shape(), axes, keepdim);
  return scaled_sum({"sum", {{"dims", reduction.dims}}}, x, reduction, 1);
}

Var mean(const Var& x, const Axes& axes, bool keepdim) {
  check_operands("mean", {{"the input", x.value()}});
  const ReducedShape reduction("mean", x.shape(), axes, keepdim);
  return scaled_sum({"mean", {{"dims", reduction.dims}}}, x, reduction,
                    1 / double(reduction.count));
}

// In two passes, so that a mean that dwarfs the deviation cancels before anything is squared.
Var var(const Var& x, const Axes& axes, VarianceOptions options) {
  check_operands("var", {{"the input", x.value()}});
  const ReducedShape reduction("var", x.shape(), axes, options.keepdim);
  const double freedom = std::max(double(reduction.count) - options.correction, 0.0);
  // Deviations sum to zero, so no gradient would pass through the mean.
  const Var deviations = x - mean(x.value(), axes, /*keepdim=*/true);
  return scaled_sum({"var", {{"dims", reduction.dims}, {"correction", options.correction}}},
                    square(deviations), reduction, 1 / freedom);
}

Var logsumexp(const Var& x, const Axes& axes, bool keepdim) {
  constexpr std::string_view op = "logsumexp";
  check_operands(op, {{"the input", x.value()}});
  const ReducedShape reduction(op, x.shape(), axes, keepdim);
  const Tensor largest = reduction.count == 0
                             ? zeros(reduction.kept, x.value().options())
                             : search(op, x.value(), reduction, 1, /*with_places=*/false).values;
  const Tensor powers = map(kernels::ShiftedExp{}, x.value(), largest);
  const Tensor sums = sum_to(powers, reduction.kept);
  const auto backward = [powers, sums](const Tensor& dy, Gradients inputs) {
    const Tensor share = map(kernels::Divide{}, dy.view(sums.shape()), sums);
    inputs[0].add(map(kernels::Multiply{}, powers, share));
  };
  return record({op, {{"dims", reduction.dims}}},
                map(kernels::ShiftedLog{}, sums, largest).view(reduction.result), {x}, backward);
}

Var max(const Var& x, const Axes& axes, bool keepdim) {
  return extreme("max", 1, x, axes, keepdim);
}

Var min(const Var& x, const Axes& axes, bool keepdim) {
  return extreme("min", -1, x, axes, keepdim);
}

Var argmax(const Var& x, const Axes& axes, bool keepdim) {
  return place("argmax", 1, x, axes, keepdim);
}

Var argmin(const Var& x, const Axes& axes, bool keepdim) {
  return place("argmin", -1, x, axes, keepdim);
}

}  // namespace reel
