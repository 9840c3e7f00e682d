// What ranks and threads send each other, beside tensors: any value that converts to JSON, as CBOR.
// Unlike JSON's text, that keeps every byte of a string and every bit of a number.
#pragma once

#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

namespace reel {

std::string to_message(const nlohmann::json& value);
nlohmann::json from_message(std::string_view message);

}  // namespace reel
