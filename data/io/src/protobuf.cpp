#include "reel/io/protobuf.h"

#include <bit>
#include <optional>

namespace reel {
namespace {

static_assert(std::endian::native == std::endian::little);

// The low three bits of a field's key.
enum WireType : std::uint8_t { wire_varint = 0, wire_64 = 1, wire_length = 2, wire_32 = 5 };

std::optional<std::uint64_t> take_varint(std::string_view& bytes) {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const std::uint64_t byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    value |= (byte & 0x7F) << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

}  // namespace

void Protobuf::add_varint(std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) bytes_ += static_cast<char>(value | 0x80);
  bytes_ += static_cast<char>(value);
}

Protobuf& Protobuf::integer(int field, std::int64_t value) {
  add_varint(field << 3 | wire_varint);
  add_varint(value);
  return *this;
}

Protobuf& Protobuf::float32(int field, float value) {
  add_varint(field << 3 | wire_32);
  bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
  return *this;
}

Protobuf& Protobuf::float64(int field, double value) {
  add_varint(field << 3 | wire_64);
  bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
  return *this;
}

Protobuf& Protobuf::packed(int field, std::span<const double> values) {
  return text(field, {reinterpret_cast<const char*>(values.data()), values.size_bytes()});
}

Protobuf& Protobuf::text(int field, std::string_view value) {
  add_varint(field << 3 | wire_length);
  add_varint(value.size());
  bytes_ += value;
  return *this;
}

std::vector<ProtobufField> protobuf_fields(std::string_view message) {
  std::vector<ProtobufField> fields;
  while (const auto key = take_varint(message)) {
    const std::uint64_t type = *key & 7;
    std::optional<std::uint64_t> value;  // the integer itself, or the length of what follows
    if (type == wire_varint || type == wire_length) value = take_varint(message);
    if (type == wire_64 || type == wire_32) value = type == wire_64 ? 8 : 4;
    if (!value) break;
    const std::uint64_t length = type == wire_varint ? 0 : *value;
    if (length > message.size()) break;
    fields.push_back({*key >> 3, *value - length, message.substr(0, length)});
    message.remove_prefix(length);
  }
  return fields;
}

}  // namespace reel
