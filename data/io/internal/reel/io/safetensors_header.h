// The JSON at the start of a safetensors file, in both directions.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "reel/core/dtype.h"
#include "reel/core/shape.h"
#include "reel/io/input_file.h"

namespace reel::safetensors {

inline constexpr std::int64_t max_header_bytes = 100'000'000;

/// Where a type of element can be read. One that cannot may still lie beside the others.
enum class Support : std::uint8_t { tensor, data_set, none };

/// A type of element in a file, and what it is read as.
struct StoredType {
  std::string_view name;
  std::int64_t bytes;
  DType dtype;
  Support support = Support::tensor;
};

/// The type that holds a dtype as it is.
StoredType stored_type(DType dtype);

struct Entry {
  std::string name;
  StoredType type;
  Shape shape;
  std::int64_t begin, end;  ///< in bytes, from the end of the header
};

struct Header {
  std::vector<Entry> entries;  ///< in the order of their bytes
  std::map<std::string, std::string> metadata;
};

/// Fails unless the entries fill exactly `data_bytes`, without a gap or an overlap.
Header parse_header(std::string_view text, std::int64_t data_bytes);

/// Reads and checks the header, and leaves the file at the first tensor.
Header read_header(InputFile& file);

[[noreturn]] void refuse_type(const InputFile& file, const Entry& entry);

/// With sorted keys, padded to a multiple of 8 bytes.
std::string format_header(const Header& header);

}  // namespace reel::safetensors
