#include "optimizer/parameters.h"

#include <algorithm>

#include "reel/core/fail.h"

namespace reel::nn {

void expect_distinct(std::string_view op, const std::vector<Parameter>& parameters) {
  std::vector<const Tensor*> values;
  values.reserve(parameters.size());
  for (const Parameter& parameter : parameters) values.push_back(&parameter.value());
  std::ranges::sort(values);
  if (std::ranges::adjacent_find(values) != values.end()) {
    fail("{}: a parameter is listed twice", op);
  }
}

TensorOptions common_options(std::string_view op, const std::vector<Parameter>& parameters) {
  if (parameters.empty()) return {};
  const TensorOptions first = parameters[0].value().options();
  for (std::size_t i = 1; i < parameters.size(); ++i) {
    const Tensor& value = parameters[i].value();
    if (value.device() == first.device && value.dtype() == first.dtype) continue;
    fail("{}: parameter 0 is {} on {}, parameter {} is {} on {}; give each kind a list of its own",
         op, to_string(first.dtype), to_string(first.device), i, to_string(value.dtype()),
         to_string(value.device()));
  }
  return first;
}

}  // namespace reel::nn
