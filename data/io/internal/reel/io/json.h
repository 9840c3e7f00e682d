// Reading the JSON that reel's files hold, within the limits of docs/reference/limits.md.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include <nlohmann/json.hpp>

#include "reel/core/fail.h"
#include "reel/io/format_version.h"

namespace reel {

/// Checks the nesting and the number of values before it builds anything: the library copies,
/// compares and prints by recursion, and a value takes up to 30 times the room of its text.
nlohmann::json parse_json(std::string_view text);

/// The text of a JSON file of up to 128 MiB.
std::string read_json_file(const std::filesystem::path& path);

/// The library's own get() would turn 1.5 into 1, and 1e300 into anything.
std::int64_t whole_number(const nlohmann::json& value);

/// Returns what `read` makes of the parsed text. If either fails, the message starts with `what`.
template <class Read>
auto read_json(std::string_view text, std::string_view what, const Read& read) {
  try {
    return read(parse_json(text));
  } catch (const NewerVersion&) {
    throw;
  } catch (const Error& cause) {
    fail("{}: {:.200}", what, cause.what());
  } catch (const nlohmann::json::exception& cause) {
    fail("{}: {:.200}", what, cause.what());
  }
}

}  // namespace reel
