// What is done alike to a batch's x and, if it is defined, its y.
#pragma once

#include <cstdint>

#include "reel/data/dataset.h"

namespace reel {

template <class Body>
void for_each_tensor(const Batch& batch, const Body& body) {
  body(batch.x);
  if (batch.y.defined()) body(batch.y);
}

template <class Body>
void for_each_pair(const Batch& first, const Batch& second, const Body& body) {
  body(first.x, second.x);
  if (first.y.defined()) body(first.y, second.y);
}

/// A view of rows `begin` to `end`.
Batch slice_rows(const Batch& batch, std::int64_t begin, std::int64_t end);

/// Dataset::empty_batch, checked to be laid out as promised, so that its rows can be moved as
/// bytes.
Batch packed_batch(const Dataset& data, std::int64_t count, Device device);

/// A batch of no rows: the shapes and dtypes, at no cost in any pool.
Batch batch_layout(const Dataset& data);

std::int64_t row_elements(const Tensor& tensor);
std::int64_t bytes_of(const Tensor& tensor);
/// Of x and y together.
std::int64_t row_bytes(const Dataset& data);

}  // namespace reel
