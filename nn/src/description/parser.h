// model    = name json-object | layers
// layers   = { [count "*"] (word | "[" layers "]") }
// word     = name ["(" argument {"," argument} ")"] ["[" layers "]"]
// argument = [name "="] value
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reel/core/error.h"

namespace reel::nn {

struct Argument {
  std::string name;  // empty if it goes by position
  std::string value;
};

struct ParsedWord {
  std::string name;
  std::size_t column;  // from 1
  std::vector<Argument> arguments;
  std::optional<std::vector<ParsedWord>> body;
  bool is_whole_model = false;  // an architecture, with a JSON configuration
};

/// An error that already says where in the description it is.
class DescriptionError : public Error {
 public:
  DescriptionError(std::size_t column, std::string_view cause);
};

bool is_layer_name(std::string_view text);

/// The words, with repeats written out.
std::vector<ParsedWord> parse_description(std::string_view text);

}  // namespace reel::nn
