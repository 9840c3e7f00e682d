// Reads TensorBoard's event files from the format's description, with none of the writer's code.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reel::testing {

template <class T>
T from_bytes(std::string_view bytes) {
  if (bytes.size() != sizeof(T)) throw std::runtime_error("a field has the wrong size");
  T value{};
  std::memcpy(&value, bytes.data(), bytes.size());
  return value;
}

inline std::string_view take(std::string_view& bytes, std::size_t count) {
  if (count > bytes.size()) throw std::runtime_error("the bytes end too soon");
  return std::exchange(bytes, bytes.substr(count)).substr(0, count);
}

/// A protobuf message.
class Message {
 public:
  explicit Message(std::string_view bytes) {
    while (!bytes.empty()) {
      const std::uint64_t key = take_varint(bytes);
      Field& field = fields_.emplace_back(Field{.number = static_cast<int>(key >> 3)});
      switch (key & 7) {
        case 0: field.integer = static_cast<std::int64_t>(take_varint(bytes)); break;
        case 1: field.bytes = take(bytes, 8); break;
        case 2: field.bytes = take(bytes, take_varint(bytes)); break;
        case 5: field.bytes = take(bytes, 4); break;
        default: throw std::runtime_error("unknown wire type");
      }
    }
  }

  bool has(int number) const { return !all(number).empty(); }
  std::vector<std::string> all(int number) const {
    std::vector<std::string> values;
    for (const Field& field : fields_) {
      if (field.number == number) values.push_back(field.bytes);
    }
    return values;
  }
  std::string text(int number) const { return all(number).at(0); }
  Message message(int number) const { return Message(text(number)); }
  std::int64_t integer(int number) const {
    const auto found = std::ranges::find(fields_, number, &Field::number);
    return found == fields_.end() ? 0 : found->integer;
  }
  double real(int number) const { return from_bytes<double>(text(number)); }
  std::vector<double> reals(int number) const {
    const std::string packed = text(number);
    std::vector<double> values;
    for (std::string_view rest = packed; !rest.empty();) {
      values.push_back(from_bytes<double>(take(rest, 8)));
    }
    return values;
  }

 private:
  struct Field {
    int number = 0;
    std::int64_t integer = 0;
    std::string bytes;
  };

  static std::uint64_t take_varint(std::string_view& bytes) {
    std::uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
      const auto byte = from_bytes<std::uint8_t>(take(bytes, 1));
      value |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
  }

  std::vector<Field> fields_;
};

inline std::uint32_t masked_crc(std::string_view bytes) {
  std::uint32_t crc = 0xFFFFFFFF;
  for (const char byte : bytes) {
    crc ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) != 0 ? 0x82F63B78 : 0);
  }
  crc = ~crc;
  return ((crc >> 15) | (crc << 17)) + 0xA282EAD8;
}

/// Throws unless every record is whole.
inline std::vector<Message> parse_events(std::string_view bytes) {
  const auto take_checked = [&](std::size_t count) {
    const std::string_view part = take(bytes, count);
    if (from_bytes<std::uint32_t>(take(bytes, 4)) != masked_crc(part)) {
      throw std::runtime_error("wrong checksum");
    }
    return part;
  };
  std::vector<Message> events;
  while (!bytes.empty()) {
    events.emplace_back(take_checked(from_bytes<std::uint64_t>(take_checked(8))));
  }
  return events;
}

/// In the order in which TensorBoard reads them.
inline std::set<std::filesystem::path> event_files(const std::filesystem::path& folder) {
  std::set<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().filename().string().find("tfevents") != std::string::npos) files.insert(entry);
  }
  return files;
}

inline std::vector<Message> read_events(const std::filesystem::path& folder) {
  std::string bytes;
  for (const auto& file : event_files(folder)) {
    std::ostringstream contents;
    contents << std::ifstream(file, std::ios::binary).rdbuf();
    bytes += contents.str();
  }
  return parse_events(bytes);
}

}  // namespace reel::testing
