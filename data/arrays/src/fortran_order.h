// Arrays whose first index varies fastest, so that a row is spread over the whole file.
#pragma once

#include <cstddef>
#include <span>

#include "stored_array.h"

namespace reel {

/// All the elements, row-major.
void read_in_row_order(const StoredArray& array, std::span<std::byte> out);

/// A row-major copy of a seekable array, in a temporary file that goes when the copy does.
StoredArray copy_in_row_order(const StoredArray& array);

}  // namespace reel
