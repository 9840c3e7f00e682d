// Elementwise kernels from a formula: scalar C++, written once for both back ends.
//
//     struct Hypot {
//       template <class T> REEL_HOST_DEVICE T operator()(T a, T b) const { ... }
//     };
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

#include "reel/core/host_device.h"
#include "reel/core/visit_dtype.h"
#include "reel/kernels/launch.h"

namespace reel::kernels {

/// out = formula(in...), all of one shape, with any strides. `out` may be one of the inputs.
template <class Formula, int Inputs>
struct Map {
  static_assert(Inputs >= 1 && Inputs <= 3, "a formula takes one, two or three inputs");
  Formula formula;
  Tensor out;
  std::array<Tensor, Inputs> in;
};
/// Defined by <reel/extend.h>.
template <class Formula, int Inputs>
void run(const Cpu&, const Map<Formula, Inputs>&);
template <class Formula, int Inputs>
void run(const Cuda&, const Map<Formula, Inputs>&);

namespace detail {

/// The dtypes that a formula works on. Its last input tells which of them it is.
struct Signature {
  enum class Takes : std::uint8_t { floats, numbers, anything };  // numbers: int32 and int64 too
  Takes takes = Takes::floats;
  bool starts_with_mask = false;  // the first input is boolean
  bool gives_mask = false;
};

template <class Formula>
inline constexpr Signature signature_of = {};
template <class Formula>
  requires requires { Formula::signature; }
inline constexpr Signature signature_of<Formula> = Formula::signature;

/// How kernels see a boolean, which compilers will not vectorise.
using Mask = std::uint8_t;

template <class Formula, class T, int Input>
using InputType = std::conditional_t<Input == 0 && signature_of<Formula>.starts_with_mask, Mask, T>;
template <class Formula, class T>
using OutputType = std::conditional_t<signature_of<Formula>.gives_mask, Mask, T>;

/// Calls `body(T{}, 0, 1, ...)` with the map's element type and the numbers of its inputs.
template <class Formula, int Inputs, class Body>
void visit_map(const Map<Formula, Inputs>& map, const Body& body) {
  constexpr Signature::Takes takes = signature_of<Formula>.takes;
  constexpr auto inputs = std::make_integer_sequence<int, Inputs>();
  const DType dtype = map.in.back().dtype();
  if constexpr (takes != Signature::Takes::floats) {
    if (dtype == DType::int32) return body(std::int32_t{}, inputs);
    if (dtype == DType::int64) return body(std::int64_t{}, inputs);
  }
  if constexpr (takes == Signature::Takes::anything) {
    if (!is_floating(dtype)) return body(std::uint8_t{}, inputs);
  }
  visit_floating(dtype, [&](auto zero) { body(zero, inputs); });
}

/// Checks the inputs. The result is in the memory order of the first full-sized one.
Tensor empty_result(std::span<const Tensor> in, Signature signature);

template <class Function, class T>
concept HasOutputDerivative = requires(Function function, T y) { function.output_derivative(y); };

}  // namespace detail

/// formula(in...), with broadcasting and without a gradient. The inputs share one device and one
/// floating-point dtype.
template <class Formula, class... Inputs>
Tensor map(Formula formula, const Inputs&... in) {
  Tensor out = detail::empty_result(std::array{in...}, detail::signature_of<Formula>);
  launch(out.device(), Map<Formula, sizeof...(Inputs)>{formula, out, {in.expand(out.shape())...}});
  return out;
}

/// The chain rule for a function of one input, as a formula of dy and of what the derivative
/// takes. Where the slope is zero nothing passes, not even an infinite dy.
template <class Function>
struct GradientOf {
  static constexpr bool takes_output = detail::HasOutputDerivative<Function, float>;
  Function function;

  template <class T>
  REEL_HOST_DEVICE T operator()(T dy, T kept) const {
    T slope;
    if constexpr (takes_output) {
      slope = function.output_derivative(kept);
    } else {
      slope = function.derivative(kept);
    }
    return slope == T(0) ? T(0) : dy * slope;
  }
};

}  // namespace reel::kernels
