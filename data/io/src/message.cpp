#include "reel/io/message.h"

namespace reel {

std::string to_message(const nlohmann::json& value) {
  std::string message;
  nlohmann::json::to_cbor(value, message);
  return message;
}

nlohmann::json from_message(std::string_view message) { return nlohmann::json::from_cbor(message); }

}  // namespace reel
