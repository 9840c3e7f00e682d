#include <array>
#include <utility>

#include "reel/kernels/formulas.h"

#include "support.h"

namespace reel {
namespace {

Var reduce(std::string_view op, const Var& x, const Dims& dims, bool keepdim, bool average) {
  check_operands(op, {{"the input", x.value()}});
  std::array<bool, Shape::max_rank> reduced{};
  for (const std::int64_t dim : dims) {
    if (std::exchange(reduced[checked_dim(op, dim, x.dim())], true)) {
      fail("{}: {} names a dimension twice", op, to_string(dims));
    }
  }
  Shape kept;  // with ones for the reduced dimensions
  Shape dropped;
  double count = 1;
  for (int d = 0; d < x.dim(); ++d) {
    kept.push_back(reduced[d] ? 1 : x.size(d));
    if (reduced[d]) {
      count *= static_cast<double>(x.size(d));
    } else {
      dropped.push_back(x.size(d));
    }
  }

  const double scale = average ? 1 / count : 1;
  const Tensor y = kernels::sum_to(x.value(), kept, scale).view(keepdim ? kept : dropped);
  return record(op, y, {x}, [kept, scale, shape = x.shape()](const Tensor& dy, Gradients inputs) {
    const Tensor each = scale == 1 ? dy : kernels::map(kernels::Scale{.factor = scale}, dy);
    inputs[0].add(each.view(kept).expand(shape));
  });
}

}  // namespace

Var sum(const Var& x) { return sum(x, natural_order(x.dim())); }

Var sum(const Var& x, const Dims& dims, bool keepdim) {
  return reduce("sum", x, dims, keepdim, /*average=*/false);
}

Var mean(const Var& x) { return mean(x, natural_order(x.dim())); }

Var mean(const Var& x, const Dims& dims, bool keepdim) {
  return reduce("mean", x, dims, keepdim, /*average=*/true);
}

}  // namespace reel
