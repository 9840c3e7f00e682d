// Reading the objects of a tokenizer.json, where null stands for a setting that is left out.
#pragma once

#include "reel/io/json.h"
#include "reel/io/text.h"

namespace reel::text {

using Json = nlohmann::json;

inline constexpr std::int64_t most_tokens = 1 << 21;

template <class T>
T setting(const Json& object, const char* key, T usual) {
  const auto found = object.find(key);
  if (found == object.end() || found->is_null()) return usual;
  return found->template get<T>();
}

[[noreturn]] inline void refuse(std::string_view what, const Json& value) {
  fail("reel does not implement the {} {}", what,
       quote(value.is_string() ? value.get<std::string>() : value.dump()));
}

/// Refuses any other value.
inline void expect_setting(const Json& object, const char* key, const Json& only) {
  if (const Json given = setting(object, key, only); given != only) refuse(key, given);
}

inline std::int32_t token_number(const Json& value) {
  const std::int64_t number = whole_number(value);
  if (number < 0 || number >= most_tokens)
    fail("the token {} is not below {}", number, most_tokens);
  return static_cast<std::int32_t>(number);
}

/// body(type, object) for a stage, which may be null or a Sequence of the list `key`.
template <class Body>
void for_each_stage(const Json& stage, const char* key, const Body& body) {
  if (stage.is_null()) return;
  const std::string type = stage.at("type");
  if (type != "Sequence") return body(type, stage);
  for (const Json& each : stage.at(key)) for_each_stage(each, key, body);
}

}  // namespace reel::text
