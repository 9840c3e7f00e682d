#include "reel/io/safetensors_header.h"

#include <algorithm>
#include <limits>
#include <set>
#include <tuple>

#include <nlohmann/json.hpp>

#include "reel/core/fail.h"
#include "reel/core/integers.h"
#include "reel/io/text.h"

namespace reel::safetensors {
namespace {

using Json = nlohmann::json;
using Event = Json::parse_event_t;

constexpr std::string_view metadata_key = "__metadata__";
constexpr std::int64_t max_values_in_entry = 100'000;

constexpr StoredType stored_types[] = {{"F64", 8, DType::float64},
                                       {"F32", 4, DType::float32},
                                       {"I64", 8, DType::int64},
                                       {"I32", 4, DType::int32},
                                       {"U8", 1, DType::uint8},
                                       {"BOOL", 1, DType::boolean},
                                       {"F16", 2, DType::float32},
                                       {"BF16", 2, DType::float32},
                                       {"I8", 1, DType::int64, Support::data_set},
                                       {"I16", 2, DType::int64, Support::data_set},
                                       {"U16", 2, DType::int64, Support::data_set},
                                       {"U32", 4, DType::int64, Support::data_set},
                                       {"U64", 8, DType::int64, Support::data_set},
                                       {"F8_E4M3", 1, DType::float32, Support::none},
                                       {"F8_E5M2", 1, DType::float32, Support::none},
                                       {"C64", 8, DType::float32, Support::none}};

StoredType parse_type(const Json& entry) {
  const auto found = entry.find("dtype");
  if (found == entry.end() || !found->is_string()) fail("\"dtype\" must be a string");
  const auto& name = found->get_ref<const std::string&>();
  const auto* type = std::ranges::find(stored_types, name, &StoredType::name);
  if (type == std::end(stored_types)) {
    fail("the dtype {} is not supported; convert it to F64, F32, F16, BF16, I64, I32, U8 or BOOL",
         excerpt(name));
  }
  return *type;
}

std::vector<std::int64_t> parse_counts(const Json& entry, const char* key) {
  const auto is_count = [](const Json& value) {
    return value.is_number_unsigned() &&
           value.get<std::uint64_t>() <= std::numeric_limits<std::int64_t>::max();
  };
  const auto found = entry.find(key);
  if (found == entry.end() || !found->is_array() || !std::ranges::all_of(*found, is_count)) {
    fail("\"{}\" must be a list of whole numbers from 0 to 2^63 - 1", key);
  }
  return found->get<std::vector<std::int64_t>>();
}

Entry parse_entry(const std::string& name, const Json& entry) {
  try {
    const StoredType type = parse_type(entry);
    const Shape shape(parse_counts(entry, "shape"));
    const std::vector<std::int64_t> offsets = parse_counts(entry, "data_offsets");
    if (offsets.size() != 2) fail("\"data_offsets\" must be two numbers, got {}", offsets.size());
    const std::int64_t bytes = shape.numel() * type.bytes;  // numel() refuses what would overflow
    if (offsets[1] - offsets[0] != bytes) {
      fail("{} {} takes {} bytes, but its offsets are {} and {}", type.name, to_string(shape),
           bytes, offsets[0], offsets[1]);
    }
    return {name, type, shape, offsets[0], offsets[1]};
  } catch (const Error& cause) {
    fail("tensor {}: {}", excerpt(name), cause.what());
  }
}

// Follows the JSON parser, which itself takes any nesting and lets a repeated key win. Each entry
// is converted and dropped as soon as it is complete.
class Collector {
 public:
  explicit Collector(Header& header) : header_(header) {}

  // Returns whether the parser is to keep `json`.
  bool on_event(int depth, Event event, const Json& json) {
    // At the end of each inner object the parser would search all that came before it.
    if ((event == Event::object_start && depth > 1) || (event == Event::array_start && depth > 2)) {
      fail("{} is nested deeper than the format allows", excerpt(name_));
    }
    if (event == Event::object_start) keys_[depth + 1].clear();
    if (event == Event::key) {
      const auto& key = json.get_ref<const std::string&>();
      if (!keys_[depth].insert(key).second) fail("the header has the key {} twice", excerpt(key));
      if (depth == 1) {
        name_ = key;
        values_ = 0;
      }
    } else if (depth > 1 && ++values_ > max_values_in_entry) {
      fail("{} holds more than the limit of {} values", excerpt(name_), max_values_in_entry);
    }
    if (depth != 1 || event == Event::key || event == Event::object_start) return true;
    if (event == Event::object_end) {
      add(json);
    } else if (name_ != metadata_key || !json.is_null()) {
      fail("the header's entry {} must be an object", excerpt(name_));
    }
    return false;
  }

 private:
  void add(const Json& object) {
    if (name_ != metadata_key) {
      header_.entries.push_back(parse_entry(name_, object));
      return;
    }
    for (const auto& item : object.items()) {
      if (!item.value().is_string()) {
        fail("the metadata {} must be a string, got {}", excerpt(item.key()),
             item.value().type_name());
      }
      header_.metadata[item.key()] = item.value().get<std::string>();
    }
  }

  Header& header_;
  std::array<std::set<std::string>, 3> keys_;  // of the open object at each depth
  std::string name_;                           // of the current entry
  std::int64_t values_ = 0;                    // in it so far
};

void check_coverage(const std::vector<Entry>& entries, std::int64_t data_bytes) {
  std::int64_t covered = 0;
  for (const Entry& entry : entries) {
    if (entry.begin != covered) {
      fail("tensor {} starts at byte {} of the data instead of {}, which leaves {}",
           excerpt(entry.name), entry.begin, covered,
           entry.begin < covered ? "an overlap" : "a gap");
    }
    covered = entry.end;
  }
  if (covered != data_bytes) {
    fail("the file is {}: its tensors take {} bytes, but {} follow the header",
         covered > data_bytes ? "truncated" : "too long", covered, data_bytes);
  }
}

}  // namespace

StoredType stored_type(DType dtype) {
  return *std::ranges::find(stored_types, dtype, &StoredType::dtype);
}

Header parse_header(std::string_view text, std::int64_t data_bytes) {
  Header header;
  Collector collector(header);
  try {
    std::ignore = Json::parse(text, [&](int depth, Event event, const Json& json) {
      return collector.on_event(depth, event, json);
    });
  } catch (const Json::parse_error& cause) {
    fail("the header is damaged: it stops being JSON in UTF-8 at its byte {}", cause.byte);
  } catch (const Json::out_of_range&) {
    fail("the header is damaged: a number in it is too large");
  }
  std::ranges::sort(header.entries, {},
                    [](const Entry& entry) { return std::pair(entry.begin, entry.end); });
  check_coverage(header.entries, data_bytes);
  return header;
}

std::string format_header(const Header& header) {
  Json json = Json::object();
  if (std::ssize(header.metadata) > max_values_in_entry) {
    fail("the metadata holds more than the limit of {} values", max_values_in_entry);
  }
  if (!header.metadata.empty()) json[metadata_key] = header.metadata;
  for (const Entry& entry : header.entries) {
    if (entry.name == metadata_key) fail("the name {} is reserved", excerpt(entry.name));
    Json& object = json[entry.name];
    object["dtype"] = entry.type.name;
    object["shape"] = std::vector(entry.shape.begin(), entry.shape.end());
    object["data_offsets"] = std::vector{entry.begin, entry.end};
  }
  std::string text;
  try {
    text = json.dump();
  } catch (const Json::type_error&) {
    fail("tensor names and metadata must be valid UTF-8");
  }
  text.resize(round_up(std::ssize(text), 8), ' ');
  if (std::ssize(text) > max_header_bytes) {
    fail("the header takes {} bytes, and the limit is {}", text.size(), max_header_bytes);
  }
  return text;
}

}  // namespace reel::safetensors
