// A kernel from a function of an index: scalar C++, written once for both back ends.
//
//     struct FirstOfRow {
//       std::int64_t width;
//       template <class T>
//       REEL_HOST_DEVICE void operator()(std::int64_t row, T* out, const T* in) const { ... }
//     };
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "reel/kernels/launch.h"

namespace reel::kernels {

/// body(i, pointers...) for each i below `count`, in any order.
template <class Body, int Operands>
struct ForEach {
  Body body;
  std::int64_t count;
  std::array<Tensor, Operands> tensors;
};
/// Defined by <reel/extend.h>.
template <class Body, int Operands>
void run(const Cpu&, const ForEach<Body, Operands>&);
template <class Body, int Operands>
void run(const Cuda&, const ForEach<Body, Operands>&);

namespace detail {
void expect_packed_alike(std::span<const Tensor> tensors);
}

/// The body gets the tensors' elements, and null for an undefined one. They are contiguous, and of
/// one floating-point dtype and device. Its calls must write to different places. The CPU shares
/// them out and vectorises each; a GPU gives each a thread.
template <class Body, class... More>
void for_each(std::int64_t count, const Body& body, const Tensor& first, const More&... more) {
  const ForEach<Body, 1 + sizeof...(More)> kernel{body, count, {first, more...}};
  detail::expect_packed_alike(kernel.tensors);
  launch(first.device(), kernel);
}

}  // namespace reel::kernels
