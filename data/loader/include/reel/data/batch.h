#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <tuple>
#include <utility>
#include <vector>

#include "reel/core/tensor.h"

namespace reel {

/// Inputs and their targets. The first dimension of each counts rows. Without labels, y is
/// undefined. `auto [x, y] = batch` takes the first of each.
struct Batch {
  Tensor x, y;
  /// For a model with several inputs, or a loss with several targets: those after x, and after y.
  std::vector<Tensor> more_x = {}, more_y = {};

  std::vector<Tensor> inputs() const;
  std::vector<Tensor> targets() const;
  /// The inputs, and then the targets.
  std::vector<Tensor> tensors() const;

  /// With change(tensor) in the place of each.
  Batch map(const std::function<Tensor(const Tensor&)>& change) const;
  Batch to(Device device) const;
  /// A view of the rows from `begin` up to `end`.
  Batch slice(std::int64_t begin, std::int64_t end) const;

  template <std::size_t Place>
  Tensor& get() & {
    return Place == 0 ? x : y;
  }
  template <std::size_t Place>
  Tensor&& get() && {
    return std::move(get<Place>());
  }
  template <std::size_t Place>
  const Tensor& get() const& {
    return Place == 0 ? x : y;
  }
};

}  // namespace reel

#ifndef DOXYGEN
template <>
struct std::tuple_size<reel::Batch> : std::integral_constant<std::size_t, 2> {};
template <std::size_t Place>
struct std::tuple_element<Place, reel::Batch> : std::type_identity<reel::Tensor> {};
#endif
