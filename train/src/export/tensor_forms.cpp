#include <algorithm>
#include <cmath>
#include <numbers>

#include "reel/core/fail.h"
#include "reel/core/layout.h"
#include "reel/kernels/tensors.h"

#include "export/convert.h"

namespace reel::onnx {
namespace {

Values inputs_of(Op& op) {
  Values all(op.input_count());
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = op.input(i);
  return all;
}

Form plain(const char* type) {
  return single([type](Op& op) { return op.add(type, inputs_of(op)); });
}

std::int64_t from_zero(Op& op, std::int64_t dim) {
  return dim < 0 ? dim + op.input_type(0).rank : dim;
}

// Runtimes have few kernels for booleans and bytes.
Value as_number(Op& op, std::size_t place) {
  const DType dtype = op.input_type(place).dtype;
  return dtype == DType::boolean || dtype == DType::uint8 ? op.cast(op.input(place), DType::int32)
                                                          : op.input(place);
}

Value as_real(Op& op) {
  return is_floating(op.input_type(0).dtype) ? op.input(0) : op.cast(op.input(0), DType::float64);
}

Form comparison(const char* type, bool negated = false) {
  return single([=](Op& op) {
    const Value result = op.add(type, {as_number(op, 0), as_number(op, 1)});
    return negated ? op.add("Not", {result}) : result;
  });
}

// x (1 + s) / 2, for an S-shaped s from -1 to 1.
Value gated_by(Op& op, const Value& x, const Value& s) {
  return op.add("Mul", {op.add("Mul", {x, op.add("Add", {s, op.scalar(1)})}), op.scalar(0.5)});
}

Form activation_form(Activation activation) {
  return single([=](Op& op) { return activated(op, op.input(0), activation); });
}

Value softplus_form(Op& op) {
  const Value beta = op.scalar(op.number("beta"));
  const Value scaled = op.add("Mul", {op.input(0), beta});
  return op.add("Where", {op.add("Greater", {scaled, op.scalar(op.number("threshold"))}),
                          op.input(0), op.add("Div", {op.add("Softplus", {scaled}), beta})});
}

Value clip_form(Op& op) {
  return op.add("Clip", {op.input(0), op.scalar(op.number("min")), op.scalar(op.number("max"))});
}

// The second operand is an input, or else this attribute.
Form with_number(const char* type, const char* attribute) {
  return single([=](Op& op) {
    return op.add(type,
                  {op.input(0), op.has(attribute) ? op.scalar(op.number(attribute)) : op.input(1)});
  });
}

Value to_output_shape(Op& op, const Value& value) {
  return op.add("Reshape", {value, op.output_shape(/*may_infer=*/true)});
}

Value reduced(Op& op, const char* type, const Value& value) {
  const bool keeps = op.output_type(0).rank == op.input_type(0).rank;
  return op.add(type, {value, op.ints(op.integers("dims"))},
                {{"keepdims", keeps ? 1 : 0}, {"noop_with_empty_axes", 1}});
}

Form reduction(const char* type) {
  return single([=](Op& op) {
    const Value result = reduced(op, type, as_real(op));
    return is_floating(op.output_type(0).dtype) ? result : op.cast(result, op.output_type(0).dtype);
  });
}

// Its input is the squared deviations.
Value variance_form(Op& op) {
  const Value sizes =
      op.add("Gather", {op.add("Shape", {op.input(0)}), op.ints(op.integers("dims"))});
  const Value count =
      op.cast(op.add("ReduceProd", {sizes}, {{"keepdims", 0}}), op.output_type(0).dtype);
  const Value freedom =
      op.add("Max", {op.add("Sub", {count, op.scalar(op.number("correction"))}), op.scalar(0)});
  return op.add("Div", {reduced(op, "ReduceSum", op.input(0)), freedom});
}

// With the dimensions "dims" moved to the end, and made one.
Value with_dims_last(Op& op, const Value& value) {
  const Ints last = op.integers("dims");
  Ints order;
  for (int dim = 0; dim < op.input_type(0).rank; ++dim) {
    if (std::ranges::count(last, dim) == 0) order.push_back(dim);
  }
  Ints shape(order.size(), 0);  // which keeps a size
  shape.push_back(-1);
  order.insert(order.end(), last.begin(), last.end());
  return op.add("Reshape", {order.empty() ? value : op.add("Transpose", {value}, {{"perm", order}}),
                            op.ints(shape)});
}

Form extreme_place(const char* type) {
  return single([=](Op& op) {
    return to_output_shape(op, op.add(type, {with_dims_last(op, as_real(op))}, {{"axis", -1}}));
  });
}

Value diagonal_form(Op& op) {
  const Ints dims = op.integers("dims");
  const std::int64_t rows = op.input_size(0, int(dims[0]));
  const std::int64_t columns = op.input_size(0, int(dims[1]));
  const std::int64_t offset = std::clamp(op.integer("offset"), -rows, columns);
  Ints places;
  for (std::int64_t row = std::max<std::int64_t>(-offset, 0); row < rows && row + offset < columns;
       ++row) {
    places.push_back(row * columns + row + offset);
  }
  return op.add("Gather", {with_dims_last(op, op.input(0)), op.ints(places)}, {{"axis", -1}});
}

Form triangle(int upper) {
  return single([=](Op& op) {
    const Value diagonal = op.add("Squeeze", {op.dynamic("diagonal")});
    return op.cast(op.add("Trilu", {as_real(op), diagonal}, {{"upper", upper}}),
                   op.output_type(0).dtype);
  });
}

Value transpose_form(Op& op) {
  const Dims natural = natural_order(op.input_type(0).rank);
  Ints order(natural.begin(), natural.end());
  const Ints dims = op.integers("dims");
  std::swap(order.at(from_zero(op, dims[0])), order.at(from_zero(op, dims[1])));
  return op.add("Transpose", {op.input(0)}, {{"perm", order}});
}

Value slice_form(Op& op) {
  return op.add("Slice", {op.input(0), op.dynamic("start"), op.dynamic("stop"), op.dynamic("dim"),
                          op.dynamic("step")});
}

Values split_form(Op& op) {
  const std::int64_t dim = op.integer("dim");
  Values sizes(op.output_count());
  for (std::size_t i = 0; i < sizes.size(); ++i) sizes[i] = op.output_size(i, int(dim));
  return op.add_outputs("Split", {op.input(0), op.add("Concat", sizes, {{"axis", 0}})},
                        {{"axis", dim}}, sizes.size());
}

Value pad_form(Op& op) {
  const Value amounts =
      op.add("Concat", {op.dynamic("before"), op.dynamic("after")}, {{"axis", 0}});
  return op.add("Pad", {op.input(0), amounts, op.scalar(op.number("value"))});
}

Value index_select_form(Op& op) {
  const Value picks =
      op.input_type(1).rank == 0 ? op.add("Unsqueeze", {op.input(1), op.ints({0})}) : op.input(1);
  return op.add("Gather", {op.input(0), picks}, {{"axis", op.integer("dim")}});
}

Value argsort_form(Op& op) {
  const std::int64_t dim = op.integer("dim");
  return op.add_outputs("TopK", {as_real(op), op.output_size(0, int(dim))},
                        {{"axis", dim}, {"largest", op.integer("descending")}}, 2)[1];
}

Form along(const char* type) {
  return single([=](Op& op) { return op.add(type, inputs_of(op), {{"axis", op.integer("dim")}}); });
}

}  // namespace

Value activated(Op& op, const Value& x, Activation activation) {
  switch (activation) {
    case Activation::none: break;
    case Activation::relu: return op.add("Relu", {x});
    case Activation::sigmoid: return op.add("Sigmoid", {x});
    case Activation::silu: return op.add("Mul", {x, op.add("Sigmoid", {x})});
    case Activation::gelu:
      return gated_by(op, x, op.add("Erf", {op.add("Div", {x, op.scalar(std::numbers::sqrt2)})}));
    case Activation::gelu_tanh:
      const Value cube = op.add("Mul", {op.add("Pow", {x, op.scalar(3)}), op.scalar(0.044715)});
      const Value sum = op.add("Add", {x, cube});
      return gated_by(
          op, x,
          op.add("Tanh", {op.add("Mul", {sum, op.scalar(std::sqrt(2 / std::numbers::pi))})}));
  }
  return x;
}

Forms tensor_forms() {
  const Form same = single([](Op& op) { return op.input(0); });
  return {
      {"add", plain("Add")},
      {"sub", plain("Sub")},
      {"div", plain("Div")},
      {"mul", with_number("Mul", "factor")},
      {"pow", with_number("Pow", "exponent")},
      {"maximum", plain("Max")},
      {"minimum", plain("Min")},
      {"exp", plain("Exp")},
      {"log", plain("Log")},
      {"sqrt", plain("Sqrt")},
      {"abs", plain("Abs")},
      {"sin", plain("Sin")},
      {"cos", plain("Cos")},
      {"tanh", plain("Tanh")},
      {"sigmoid", plain("Sigmoid")},
      {"square", single([](Op& op) { return op.add("Mul", {op.input(0), op.input(0)}); })},
      {"relu", same},  // it is recorded as its own activation
      {"logsigmoid", single([](Op& op) {
         return op.add("Neg", {op.add("Softplus", {op.add("Neg", {op.input(0)})})});
       })},
      {"leaky_relu", single([](Op& op) {
         return op.add("LeakyRelu", {op.input(0)}, {{"alpha", op.number("negative_slope")}});
       })},
      {"silu", activation_form(Activation::silu)},
      {"swiglu", single([](Op& op) {
         return op.add("Mul", {activated(op, op.input(0), Activation::silu), op.input(1)});
       })},
      {"gelu", activation_form(Activation::gelu)},
      {"gelu_tanh", activation_form(Activation::gelu_tanh)},
      {"softplus", single(softplus_form)},
      {"clamp", single(clip_form)},
      {"hardtanh", single(clip_form)},
      {"eq", comparison("Equal")},
      {"ne", comparison("Equal", true)},
      {"lt", comparison("Less")},
      {"le", comparison("LessOrEqual")},
      {"gt", comparison("Greater")},
      {"ge", comparison("GreaterOrEqual")},
      {"where", single([](Op& op) {
         return op.cast(op.add("Where", {op.input(0), as_number(op, 1), as_number(op, 2)}),
                        op.output_type(0).dtype);
       })},
      {"cast", single([](Op& op) { return op.cast(op.input(0), op.output_type(0).dtype); })},
      {"detach", same},
      {"to", same},
      {"check_indices", same},

      {"reshape", single([](Op& op) { return to_output_shape(op, op.input(0)); })},
      {"expand", single([](Op& op) { return op.add("Expand", {op.input(0), op.output_shape()}); })},
      {"permute", single([](Op& op) {
         return op.add("Transpose", {op.input(0)}, {{"perm", op.integers("order")}});
       })},
      {"transpose", single(transpose_form)},
      {"slice", single(slice_form)},
      {"split", split_form},
      {"cat", along("Concat")},
      {"pad", single(pad_form)},
      {"index_select", single(index_select_form)},
      {"gather", along("GatherElements")},
      {"scatter_add", single([](Op& op) {
         return op.add("ScatterElements", inputs_of(op),
                       {{"axis", op.integer("dim")}, {"reduction", "add"}});
       })},

      {"sum", reduction("ReduceSum")},
      {"mean", reduction("ReduceMean")},
      {"var", single(variance_form)},
      {"max", reduction("ReduceMax")},
      {"min", reduction("ReduceMin")},
      {"logsumexp", reduction("ReduceLogSumExp")},
      {"norm", reduction("ReduceL2")},
      {"argmax", extreme_place("ArgMax")},
      {"argmin", extreme_place("ArgMin")},
      {"argsort", single(argsort_form)},
      {"cumsum", single([](Op& op) {
         return op.add("CumSum", {op.cast(op.input(0), op.output_type(0).dtype),
                                  op.add("Squeeze", {op.dynamic("dim")})});
       })},
      {"softmax", along("Softmax")},
      {"log_softmax", along("LogSoftmax")},

      {"matmul", plain("MatMul")},
      {"dot", plain("MatMul")},
      {"det", plain("Det")},
      {"outer", single([](Op& op) {
         return op.add("Mul", {op.add("Unsqueeze", {op.input(0), op.ints({1})}), op.input(1)});
       })},
      {"diagonal", single(diagonal_form)},
      {"tril", triangle(0)},
      {"triu", triangle(1)},
  };
}

}  // namespace reel::onnx
