#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "reel/core/tensor.h"
#include "reel/data/fingerprint.h"

#include "stored_array.h"

namespace reel {

/// The rows of a stored array, in memory or on disk, with the file's type of element either way.
/// Threads may read at once.
class Rows {
 public:
  /// Loads the array if it fits in `budget`, or cannot stream, and takes its bytes off the budget.
  Rows(StoredArray array, std::int64_t& budget);

  const StoredArray& array() const { return array_; }
  std::int64_t size() const { return array_.shape[0]; }
  std::int64_t row_elements() const { return row_bytes_ / array_.element.bytes; }
  std::int64_t row_bytes() const { return row_bytes_; }
  bool in_memory() const { return memory_.defined(); }

  /// Rows `begin` to `end`, row-major and in native byte order: where they lie, or in `scratch`.
  std::span<const std::byte> bytes(std::int64_t begin, std::int64_t end,
                                   std::vector<std::byte>& scratch) const;
  /// These rows as floats, one after another. With `scale`, bytes are divided by 255.
  void gather(std::span<const std::int64_t> rows, bool scale, float* out) const;

  /// The same whether or not the rows are in memory.
  void add_to(Fingerprint& hash) const;

 private:
  void load();
  void decode(std::span<const std::byte> stored, bool scale, float* out) const;
  void gather_short(std::span<const std::int64_t> rows, bool scale, float* out) const;
  void prefetch(std::int64_t row) const;

  StoredArray array_;
  std::int64_t row_bytes_;
  Tensor memory_;
};

/// Throws OutOfMemory, with the array's name, unless that much memory is left for it.
void expect_room(const StoredArray& array, std::int64_t bytes);

}  // namespace reel
