// What is done alike to all of a batch's tensors.
#pragma once

#include <cstdint>

#include "reel/data/dataset.h"

namespace reel {

template <class Body>
void for_each_tensor(const Batch& batch, const Body& body) {
  body(batch.x);
  for (const Tensor& tensor : batch.more_x) body(tensor);
  if (batch.y.defined()) body(batch.y);
  for (const Tensor& tensor : batch.more_y) body(tensor);
}

/// `second` has the tensors that `first` has.
template <class Body>
void for_each_pair(const Batch& first, const Batch& second, const Body& body) {
  const std::vector<Tensor> seconds = second.tensors();
  std::size_t place = 0;
  for_each_tensor(first, [&](const Tensor& tensor) { body(tensor, seconds.at(place++)); });
}

/// Dataset::empty_batch, checked to be laid out as promised, so that its rows can be moved as
/// bytes.
Batch packed_batch(const Dataset& data, std::int64_t count, Device device);

/// A batch of no rows: the shapes and dtypes, at no cost in any pool.
Batch batch_layout(const Dataset& data);

std::int64_t row_elements(const Tensor& tensor);
std::int64_t bytes_of(const Tensor& tensor);
/// Of all its tensors.
std::int64_t row_bytes(const Dataset& data);

}  // namespace reel
