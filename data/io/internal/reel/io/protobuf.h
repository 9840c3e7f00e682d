// The wire format of Protocol Buffers, as far as TensorBoard's events and ONNX need it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace reel {

/// A message that is being written. A repeated field is added once for each value.
class Protobuf {
 public:
  Protobuf& integer(int field, std::int64_t value);
  Protobuf& float32(int field, float value);
  Protobuf& float64(int field, double value);
  Protobuf& packed(int field, std::span<const double> values);
  Protobuf& text(int field, std::string_view value);  ///< or any bytes
  Protobuf& message(int field, const Protobuf& inner) { return text(field, inner.bytes_); }

  const std::string& bytes() const { return bytes_; }

 private:
  void add_varint(std::uint64_t value);

  std::string bytes_;
};

struct ProtobufField {
  std::uint64_t number = 0;
  std::uint64_t integer = 0;  ///< of a varint
  std::string_view bytes;     ///< of any other kind
};

/// The fields of a message, up to the first that is not whole.
std::vector<ProtobufField> protobuf_fields(std::string_view message);

}  // namespace reel
