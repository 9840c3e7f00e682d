#include "fortran_order.h"

#include <algorithm>
#include <vector>

#include "reel/core/layout.h"
#include "reel/io/scratch_file.h"

namespace reel {
namespace {

constexpr std::int64_t block_bytes = 4 << 20;

// Puts rows from `first` on into `out`, with one read for each of a row's elements.
void read_rows(const StoredArray& array, std::int64_t first, std::span<std::byte> out) {
  const Shape& shape = array.shape;
  const std::int64_t width = array.element.bytes;
  const std::int64_t columns = shape.numel() / shape[0];
  const std::int64_t rows = std::ssize(out) / (columns * width);
  const Strides strides = dense_strides(shape, natural_order(shape.size()));
  std::vector<std::byte> values(rows * width);
  for (std::int64_t column = 0; column < columns; ++column) {
    array.source->read(array.offset + (column * shape[0] + first) * width, values);
    std::int64_t place = 0;  // within a row
    std::int64_t rest = column;
    for (int d = 1; d < shape.size(); ++d) {
      place += rest % shape[d] * strides[d];
      rest /= shape[d];
    }
    for (std::int64_t row = 0; row < rows; ++row) {
      std::copy_n(&values[row * width], width, &out[(row * columns + place) * width]);
    }
  }
}

class TemporaryCopy final : public ByteSource {
 public:
  explicit TemporaryCopy(const std::string& original)
      : ByteSource(original),
        file(original + ": an array in Fortran order streams from a copy",
             ", or save np.ascontiguousarray() of it") {}

  std::int64_t read_some(std::int64_t offset, std::span<std::byte> bytes) override {
    return file.read_some(offset, bytes);
  }

  ScratchFile file;
};

std::int64_t block_of(const StoredArray& array) {
  const std::int64_t row_bytes = array.bytes() / array.shape[0];
  return std::max<std::int64_t>(block_bytes / row_bytes, 16) * row_bytes;
}

}  // namespace

void read_in_row_order(const StoredArray& array, std::span<std::byte> out) {
  // Blocks stay in the cache, but only whole columns are read from start to end.
  const std::int64_t block = array.source->seekable() ? block_of(array) : array.bytes();
  const std::int64_t row_bytes = array.bytes() / array.shape[0];
  for (std::int64_t done = 0; done < array.bytes(); done += block) {
    read_rows(array, done / row_bytes, out.subspan(done, std::min(block, array.bytes() - done)));
  }
}

StoredArray copy_in_row_order(const StoredArray& array) {
  const auto copy = std::make_shared<TemporaryCopy>(array.name());
  const std::int64_t row_bytes = array.bytes() / array.shape[0];
  std::vector<std::byte> block;
  for (std::int64_t done = 0; done < array.bytes(); done += std::ssize(block)) {
    block.resize(std::min(block_of(array), array.bytes() - done));
    read_rows(array, done / row_bytes, block);
    copy->file.append(block);
  }
  return {copy, 0, array.element, array.shape};
}

}  // namespace reel
