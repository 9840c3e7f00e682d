#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reel/core/fail.h"
#include "reel/core/integers.h"
#include "reel/core/layout.h"
#include "reel/data/arrays.h"
#include "reel/data/batches.h"
#include "reel/io/atomic_file.h"
#include "reel/kernels/tensors.h"

#include "formats.h"
#include "rows.h"

namespace reel {
namespace {

DType nearest_dtype(Element element) {
  if (element.is_floating()) return element.bytes == 8 ? DType::float64 : DType::float32;
  if (element.kind == Element::Kind::boolean) return DType::boolean;
  if (element.is_byte()) return DType::uint8;
  const bool int32 = element.kind == Element::Kind::signed_integer && element.bytes == 4;
  return int32 ? DType::int32 : DType::int64;
}

std::span<std::byte> bytes_in(const Tensor& tensor) {
  return {static_cast<std::byte*>(tensor.raw_data()), static_cast<std::size_t>(bytes_of(tensor))};
}

// In the file's order.
Tensor read_elements(const StoredArray& array) {
  const DType dtype = nearest_dtype(array.element);
  expect_room(array, array.shape.numel() * size_of(dtype));
  Tensor values = Tensor::empty({array.shape.numel()}, {dtype});
  const bool widens = size_of(dtype) != array.element.bytes;
  std::vector<std::byte> narrow(widens ? array.bytes() : 0);
  const std::span<std::byte> stored = widens ? narrow : bytes_in(values);
  array.source->read(array.offset, stored);
  make_native(array.element, stored);

  if (widens && dtype == DType::float32) convert(array.element, stored, values.data<float>());
  if (widens && dtype == DType::int64) convert(array.element, stored, values.data<std::int64_t>());
  if (dtype == DType::boolean) {  // a C++ bool must be 0 or 1
    for (std::byte& value : stored) value = std::min(value, std::byte{1});
  }
  if (dtype == DType::int64 && array.element.kind == Element::Kind::unsigned_integer) {
    const std::span numbers(values.data<std::int64_t>(), values.numel());
    if (std::ranges::any_of(numbers, [](std::int64_t number) { return number < 0; })) {
      fail("{}: it holds a number of 2^63 or more, which no dtype can", array.name());
    }
  }
  return values;
}

std::string_view descr_of(DType dtype) {
  switch (dtype) {
    case DType::float32: return "<f4";
    case DType::float64: return "<f8";
    case DType::int32: return "<i4";
    case DType::int64: return "<i8";
    case DType::uint8: return "|u1";
    default: return "|b1";
  }
}

}  // namespace

Tensor load_npy(const std::filesystem::path& path) {
  const StoredArray array = open_npy(open_bytes(path));
  expect_numbers(array);
  Dims order = natural_order(array.shape.size());
  if (array.fortran_order) std::ranges::reverse(order);
  return contiguous(
      read_elements(array).as_strided(array.shape, dense_strides(array.shape, order)));
}

void save_npy(const std::filesystem::path& path, const Tensor& tensor) {
  if (!tensor.defined()) fail("cannot write {}: the tensor is undefined", path.string());
  const Tensor values = contiguous(tensor.to(Device::cpu()));
  std::string header = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   descr_of(values.dtype()), fmt::join(values.shape(), ", "),
                                   values.dim() == 1 ? "," : "");
  constexpr std::int64_t before_header = 10;
  header.resize(round_up(before_header + std::ssize(header) + 1, 64) - before_header, ' ');
  header.back() = '\n';
  const auto length = static_cast<std::uint16_t>(header.size());

  AtomicFile file(path);
  file.write(std::string_view("\x93NUMPY\x01\x00", 8));
  file.write(std::as_bytes(std::span(&length, 1)));
  file.write(header);
  file.write(bytes_in(values));
  file.commit();
}

}  // namespace reel
