#include "reel/kernels/tensors.h"

#include <cmath>
#include <numeric>

#include "reel/core/fail.h"
#include "reel/core/holds.h"
#include "reel/core/layout.h"
#include "reel/kernels/arange.h"
#include "reel/kernels/compute.h"

namespace reel {
namespace {

void check_writable(std::string_view op, const Tensor& to) {
  if (!to.defined()) fail("{}: the destination is undefined", op);
  for (int d = 0; d < to.dim(); ++d) {
    if (to.strides()[d] == 0 && to.shape()[d] > 1) {
      fail("{}: the destination is broadcast along dimension {}; clone() it first", op, d);
    }
  }
}

template <class Write>
Tensor from_host(const Shape& shape, TensorOptions options, const Write& write) {
  if (options.device.is_dry_run()) return Tensor::empty(shape, options);
  const Tensor host = Tensor::empty(shape, {options.dtype});
  write(host);
  return host.to(options.device);
}

}  // namespace

Tensor full(const Shape& shape, double value, TensorOptions options) {
  Tensor out = Tensor::empty(shape, options);
  fill(out, value);
  return out;
}

Tensor zeros(const Shape& shape, TensorOptions options) { return full(shape, 0, options); }

Tensor ones(const Shape& shape, TensorOptions options) { return full(shape, 1, options); }

Tensor eye(std::int64_t size, TensorOptions options) {
  Tensor out = zeros({size, size}, options);
  fill(out.as_strided({size}, {size + 1}), 1);
  return out;
}

void kernels::run(const Cpu&, const Arange& arange) {
  auto* numbers = arange.out.data<std::int64_t>();
  std::iota(numbers, numbers + arange.out.numel(), std::int64_t{0});
}

Tensor arange(std::int64_t count, Device device) {
  Tensor out = Tensor::empty({count}, {DType::int64, device});
  kernels::launch(device, kernels::Arange{out});
  return out;
}

Tensor linspace(double first, double last, std::int64_t count, TensorOptions options) {
  const Tensor numbers =
      from_host({count}, {DType::float64, options.device}, [&](const Tensor& host) {
        auto* data = host.data<double>();
        const double steps = std::max(double(count - 1), 1.0);
        for (std::int64_t i = 0; i < count; ++i)
          data[i] = std::lerp(first, last, double(i) / steps);
      });
  return cast(numbers, options.dtype);
}

void fill(const Tensor& to, double value) {
  check_writable("fill", to);
  if (to.dtype() != DType::boolean && !holds(to.dtype(), value)) {
    fail("fill: {} cannot hold {}", to_string(to.dtype()), value);
  }
  kernels::launch(to.device(), kernels::Fill{to, value});
}

void copy(const Tensor& to, const Tensor& from) {
  check_writable("copy", to);
  if (!from.defined()) fail("copy: the source is undefined");
  if (to.device() != from.device()) {
    fail("copy: the destination is on {}, the source on {}; move one with .to()",
         to_string(to.device()), to_string(from.device()));
  }
  if (broadcast_shapes("copy", to.shape(), from.shape()) != to.shape()) {
    fail("copy: {} does not fit into {}", to_string(from.shape()), to_string(to.shape()));
  }
  kernels::launch(to.device(), kernels::Copy{to, from.expand(to.shape())});
}

Tensor clone(const Tensor& tensor) {
  Tensor out = empty_like(tensor);
  copy(out, tensor);
  return out;
}

Tensor contiguous(const Tensor& tensor) {
  return tensor.is_contiguous() ? tensor : kernels::in_order(tensor, natural_order(tensor.dim()));
}

Tensor reshape(const Tensor& tensor, const Shape& shape) {
  const Shape resolved = resolve_shape("reshape", tensor.shape(), shape);
  if (const auto strides = view_strides(tensor, resolved)) {
    return tensor.as_strided(resolved, *strides);
  }
  return contiguous(tensor).view(resolved);
}

Tensor cast(const Tensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype) return tensor;
  Tensor out = empty_in_order(tensor.shape(), memory_order(tensor), {dtype, tensor.device()});
  copy(out, tensor);
  return out;
}

}  // namespace reel
