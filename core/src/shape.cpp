#include "reel/core/shape.h"

#include <algorithm>
#include <ostream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reel/core/fail.h"

namespace reel {
namespace {

void check_rank(std::size_t rank) {
  if (rank > Shape::max_rank) {
    fail("a tensor has at most {} dimensions, got {}", Shape::max_rank, rank);
  }
}

}  // namespace

Shape::Shape(std::span<const std::int64_t> values) : size_(static_cast<int>(values.size())) {
  check_rank(values.size());
  std::ranges::copy(values, values_.begin());
}

void Shape::insert(int position, std::int64_t value) {
  check_rank(size_ + 1);
  for (int i = size_++; i > position; --i) values_[i] = values_[i - 1];
  values_[position] = value;
}

void Shape::erase(int position) {
  std::shift_left(begin() + position, end(), 1);
  values_[--size_] = 0;
}

std::int64_t Shape::numel() const {
  // Leaves room to count bytes and to round them up. Zeros are skipped, so strides fit as well.
  constexpr std::int64_t most = std::int64_t{1} << 58;
  std::int64_t product = 1;
  bool has_zero = false;
  for (const std::int64_t size : *this) {
    if (size < 0) fail("shape {} has a negative size", to_string(*this));
    has_zero |= size == 0;
    if (size > 0 && (__builtin_mul_overflow(product, size, &product) || product > most)) {
      fail("shape {} has too many elements", to_string(*this));
    }
  }
  return has_zero ? 0 : product;
}

std::string to_string(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
  return stream << to_string(shape);
}

}  // namespace reel
