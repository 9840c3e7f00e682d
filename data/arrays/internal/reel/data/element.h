// The types of number that array files hold.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace reel {

struct Element {
  enum class Kind : std::uint8_t {
    floating,
    bfloat,
    signed_integer,
    unsigned_integer,
    boolean,
    utf32,
    bytes
  };

  Kind kind;
  std::int64_t bytes;
  bool big_endian = false;

  bool is_floating() const { return kind == Kind::floating || kind == Kind::bfloat; }
  /// NumPy's strings, which are padded with zeros. Only labels may be such.
  bool is_text() const { return kind >= Kind::utf32; }
  bool is_byte() const { return kind == Kind::unsigned_integer && bytes == 1; }
};

/// Puts elements as they were stored into this machine's byte order.
void make_native(Element element, std::span<std::byte> bytes);

/// Converts native elements, which need not be aligned. T is float, long double (which holds every
/// 64-bit integer) or std::int64_t.
template <class T>
void convert(Element element, std::span<const std::byte> from, T* to);

/// Bytes to floats from 0 to 1.
void scale_bytes(std::span<const std::byte> from, float* to);

}  // namespace reel
