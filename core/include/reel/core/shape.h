#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <span>
#include <string>

namespace reel {

/// A short list of integers, held without allocating: a tensor's sizes, strides or dimensions.
/// PyTorch: torch.Size
class Shape {
 public:
  static constexpr int max_rank = 8;

  Shape() = default;
  Shape(std::initializer_list<std::int64_t> values) : Shape(std::span(values)) {}
  explicit Shape(std::span<const std::int64_t> values);

  /// As std::vector's; more than max_rank values are an error.
  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::int64_t operator[](int i) const { return values_[i]; }
  std::int64_t& operator[](int i) { return values_[i]; }

  const std::int64_t* begin() const { return values_.data(); }
  const std::int64_t* end() const { return values_.data() + size_; }
  std::int64_t* begin() { return values_.data(); }
  std::int64_t* end() { return values_.data() + size_; }

  void push_back(std::int64_t value) { insert(size_, value); }
  void insert(int position, std::int64_t value);
  void erase(int position);

  /// The product of the sizes. Negative sizes and overflow are errors.
  std::int64_t numel() const;

  bool operator==(const Shape&) const = default;

 private:
  std::array<std::int64_t, max_rank> values_{};  // zero past size_
  int size_ = 0;
};

/// Steps between neighbours along each dimension, in elements.
using Strides = Shape;
/// Dimension numbers; negative ones count from the end.
using Dims = Shape;

/// "[32, 784]"
std::string to_string(const Shape& shape);
std::ostream& operator<<(std::ostream& stream, const Shape& shape);

}  // namespace reel
