#include "fortran_order.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <vector>

#include <unistd.h>

#include "reel/core/fail.h"
#include "reel/core/layout.h"
#include "reel/io/input_file.h"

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

// It has no name on disk, so not even a kill leaves it behind.
class TemporaryCopy final : public ByteSource {
 public:
  explicit TemporaryCopy(const std::string& original) : ByteSource(original) {
    const char* folder = std::getenv("TMPDIR");
    folder_ = folder != nullptr ? folder : "/var/tmp";  // /tmp is often held in memory
    std::string path = folder_ + "/reel-XXXXXX";
    const int descriptor = ::mkstemp(path.data());
    if (descriptor < 0) fail_with_errno();
    writer_.reset(::fdopen(descriptor, "wb"));
    if (writer_ == nullptr) fail_with_errno();
    reader_ = std::make_unique<InputFile>(path);
    ::unlink(path.c_str());
  }

  void append(std::span<const std::byte> bytes) {
    const bool written = std::fwrite(bytes.data(), 1, bytes.size(), writer_.get()) == bytes.size();
    if (!written || std::fflush(writer_.get()) != 0) fail_with_errno();
  }

  std::int64_t read_some(std::int64_t offset, std::span<std::byte> bytes) override {
    return reader_->read_some_at(offset, bytes);
  }

 private:
  [[noreturn]] void fail_with_errno() const {
    const std::error_code error(errno, std::generic_category());
    fail(
        "{}: an array in Fortran order streams from a copy, which cannot be written to {}: {}; set "
        "TMPDIR, or save np.ascontiguousarray() of it",
        name(), folder_, error.message());
  }

  std::string folder_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> writer_{nullptr, std::fclose};
  std::unique_ptr<InputFile> reader_;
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
    copy->append(block);
  }
  return {copy, 0, array.element, array.shape};
}

}  // namespace reel
