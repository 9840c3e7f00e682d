#pragma once

#include <array>

#include "reel/core/registry.h"

#include "export/model_proto.h"

namespace reel::onnx {

/// A number at each of the three sizes that a function is traced at.
using Sizes = std::array<std::int64_t, 3>;
/// None is 1, at which shapes have special cases.
inline constexpr Sizes traced_rows{2, 3, 5};

struct Input {
  std::string name;
  /// They should differ in their values too. Sizes other than traced_rows are the length.
  std::array<Tensor, 3> examples;
  /// If there are any, the input is strings, and the function gets these numbers for them, or -1.
  std::map<std::string, std::int64_t> codes = {};
  std::string note = {};
};

struct Function {
  std::function<Vars(const Vars&)> call;
  std::vector<Input> inputs;
  /// That of the first; the others are numbered.
  std::string output;
  /// For the names of the initializers.
  std::map<std::string, Tensor> weights;
};

ModelProto convert(const Function& function);

using Forms = std::vector<Registry<Form>::Entry>;
/// Arithmetic, shapes and reductions.
Forms tensor_forms();
/// The ops that layers are made of.
Forms layer_forms();

/// A form with one output.
template <class Write>
Form single(Write write) {
  return [write](Op& op) { return Values{write(op)}; };
}

/// Of int64, from 0 to before `end`, a vector of one.
Value range_to(Op& op, const Value& end);

Value activated(Op& op, const Value& x, Activation activation);

}  // namespace reel::onnx
