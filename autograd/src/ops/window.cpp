#include "window.h"

#include "reel/core/fail.h"

namespace reel {
namespace {

void check_settings(std::string_view op, const Sliding& sliding) {
  const auto check = [&](std::string_view name, Size2d value, std::int64_t least) {
    constexpr std::int64_t most = 1 << 24;
    for (const std::int64_t side : {value.height, value.width}) {
      if (side < least || side > most) {
        fail("{}: {} must be from {} to {}, got {}", op, name, least, most, side);
      }
    }
  };
  check("kernel", sliding.kernel, 1);
  check("stride", sliding.stride, 1);
  check("padding", sliding.padding, 0);
  check("dilation", sliding.dilation, 1);
}

}  // namespace

void check_sides(std::string_view op, const Shape& x, int sides) {
  if (x.size() != 2 + sides) {
    fail("{}: expected {}, got {}", op, sides == 1 ? "sequences [N, C, L]" : "images [N, C, H, W]",
         to_string(x));
  }
}

kernels::Window make_window(std::string_view op, const Shape& x, const Sliding& sliding) {
  check_sides(op, x, sliding.sides);
  check_settings(op, sliding);

  const bool images = sliding.sides == 2;
  const auto make_axis = [&](std::int64_t in, std::int64_t Size2d::* side) {
    kernels::WindowAxis axis{.in = in,
                             .size = sliding.kernel.*side,
                             .stride = sliding.stride.*side,
                             .padding = sliding.padding.*side,
                             .dilation = sliding.dilation.*side};
    const std::int64_t slack = in + 2 * axis.padding - (axis.dilation * (axis.size - 1) + 1) +
                               (sliding.ceil_mode ? axis.stride - 1 : 0);
    if (in == 0 || slack < 0) {
      const auto [height, width] = sliding.kernel;
      fail("{}: a {} does not fit {} of {} with padding {} and dilation {}", op,
           images ? fmt::format("{}x{} kernel", height, width) : fmt::format("kernel of {}", width),
           images ? "images" : "sequences", to_string(x), axis.padding, axis.dilation);
    }
    axis.out = slack / axis.stride + 1;
    // No window starts behind the input.
    if (sliding.ceil_mode && (axis.out - 1) * axis.stride >= in + axis.padding) --axis.out;
    return axis;
  };
  return {x[0], make_axis(images ? x[2] : 1, &Size2d::height),
          make_axis(x[x.size() - 1], &Size2d::width)};
}

Shape slid_shape(Shape x, std::int64_t channels, const kernels::Window& window) {
  x[1] = channels;
  if (x.size() == 4) x[2] = window.rows.out;
  x[x.size() - 1] = window.columns.out;
  return x;
}

Shape unslid_shape(std::string_view op, Shape x, const Sliding& sliding, Size2d output_padding) {
  check_sides(op, x, sliding.sides);
  check_settings(op, sliding);
  const Shape given = x;
  for (int dim = 2; dim < x.size(); ++dim) {
    const auto side = dim + 1 == x.size() ? &Size2d::width : &Size2d::height;
    const std::int64_t extra = output_padding.*side;
    const std::int64_t stride = sliding.stride.*side;
    if (extra < 0 || extra >= stride) {
      fail("{}: output_padding must be from 0 to below the stride, {}, got {}", op, stride, extra);
    }
    x[dim] = (x[dim] - 1) * stride - 2 * sliding.padding.*side +
             sliding.dilation.*side * (sliding.kernel.*side - 1) + extra + 1;
    if (given[dim] == 0 || x[dim] < 1) {
      fail("{}: nothing is left of {} with padding {}", op, to_string(given),
           sliding.padding.*side);
    }
  }
  return x;
}

}  // namespace reel
