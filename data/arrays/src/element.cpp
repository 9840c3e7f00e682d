#include "reel/data/element.h"

#include <algorithm>
#include <cstring>
#include <functional>

#include "reel/io/half.h"
#include "reel/kernels/cpu.h"

namespace reel {
namespace {

template <class Stored, class T, class Decode = std::identity>
void convert_from(std::span<const std::byte> from, T* to, Decode decode = {}) {
  for (std::size_t i = 0; i < from.size() / sizeof(Stored); ++i) {
    Stored value;
    std::memcpy(&value, &from[i * sizeof value], sizeof value);
    to[i] = static_cast<T>(decode(value));  // NOLINT(bugprone-signed-char-misuse): it is a number
  }
}

template <class Signed, class T>
void convert_integers(Element element, std::span<const std::byte> from, T* to) {
  if (element.kind == Element::Kind::signed_integer) return convert_from<Signed>(from, to);
  convert_from<std::make_unsigned_t<Signed>>(from, to);
}

}  // namespace

void make_native(Element element, std::span<std::byte> bytes) {
  if (!element.big_endian || element.kind == Element::Kind::bytes) return;
  const std::int64_t unit = element.is_text() ? 4 : element.bytes;
  for (auto first = bytes.begin(); first != bytes.end(); first += unit)
    std::reverse(first, first + unit);
}

template <class T>
void convert(Element element, std::span<const std::byte> from, T* to) {
  switch (element.kind) {
    case Element::Kind::boolean:
      return convert_from<std::uint8_t>(from, to, [](std::uint8_t byte) { return byte != 0; });
    case Element::Kind::bfloat: return convert_from<std::uint16_t>(from, to, from_bfloat16);
    case Element::Kind::floating:
      if (element.bytes == 2) return convert_from<std::uint16_t>(from, to, from_float16);
      return element.bytes == 4 ? convert_from<float>(from, to) : convert_from<double>(from, to);
    default: break;
  }
  switch (element.bytes) {
    case 1: return convert_integers<std::int8_t>(element, from, to);
    case 2: return convert_integers<std::int16_t>(element, from, to);
    case 4: return convert_integers<std::int32_t>(element, from, to);
    default: return convert_integers<std::int64_t>(element, from, to);
  }
}

template void convert(Element, std::span<const std::byte>, float*);
template void convert(Element, std::span<const std::byte>, long double*);
template void convert(Element, std::span<const std::byte>, std::int64_t*);

// A product with 1/255 would differ from NumPy's and PyTorch's quotient in the last bit, and
// dividing is slow. With 1/255 in two parts the first product is exact, and the sum rounds right.
void scale_bytes(std::span<const std::byte> from, float* to) {
  constexpr float most = 257.0F / 65536;
  constexpr auto rest = static_cast<float>(1.0 / 255 - most);
  kernels::cpu::vectorized([=] {
    convert_from<std::uint8_t>(from, to, [](float byte) { return byte * most + byte * rest; });
  });
}

}  // namespace reel
