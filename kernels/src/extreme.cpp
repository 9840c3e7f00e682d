#include "reel/kernels/extreme.h"

#include "reel/core/integers.h"

namespace reel::kernels {

// Long reductions go in rounds, which gives every thread work even if there is a single result.
Extremes find_extremes(const Tensor& in, double sign, bool with_places) {
  const std::int64_t stretch = in.size(2) == 1 ? 4096 : 256;
  Extremes found{.values = in};
  do {
    const Shape shape{in.size(0), ceil_div(found.values.size(1), stretch), in.size(2)};
    const Extreme round{
        .values = Tensor::empty(shape, in.options()),
        .places = with_places ? Tensor::empty(shape, {DType::int64, in.device()}) : Tensor(),
        .in = found.values,
        .names = found.places,
        .stretch = stretch,
        .sign = sign};
    launch(in.device(), round);
    found = {round.values, round.places};
  } while (found.values.size(1) > 1);
  return found;
}

}  // namespace reel::kernels
