#include <algorithm>
#include <limits>

#include "reel/core/fail.h"
#include "reel/core/integers.h"
#include "reel/kernels/tensors.h"

#include "export/convert.h"

namespace reel::onnx {
namespace {

Ints joined(Ints first, const Ints& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// A sequence is recorded as an image of one row.
Ints for_sides(Op& op, std::string_view attribute) {
  const Ints both = op.integers(attribute);
  return {both.end() - (op.input_type(0).rank - 2), both.end()};
}

Value linear_form(Op& op) {
  const bool is_in_by_out = op.has("transposed");
  if (op.input_type(0).rank == 2) {
    return op.add("Gemm", {op.input(0), op.input(1), op.input(2)},
                  {{"transB", is_in_by_out ? 0 : 1}});
  }
  const Value y = op.add(
      "MatMul", {op.input(0), is_in_by_out ? op.input(1) : op.add("Transpose", {op.input(1)})});
  return op.input(2).empty() ? y : op.add("Add", {y, op.input(2)});
}

Value conv_form(Op& op) {
  const Ints padding = for_sides(op, "padding");
  std::vector<Attribute> attributes{{"strides", for_sides(op, "stride")},
                                    {"pads", joined(padding, padding)},
                                    {"dilations", for_sides(op, "dilation")},
                                    {"group", op.integer("groups")}};
  const bool is_transposed = op.has("output_padding");
  if (is_transposed) attributes.push_back({"output_padding", for_sides(op, "output_padding")});
  Values inputs{op.input(0), op.input(1), op.input(2)};
  std::erase(inputs, "");
  return op.add(is_transposed ? "ConvTranspose" : "Conv", inputs, attributes);
}

// Runtimes disagree on ceil_mode, so the last window's overhang is written as padding, which counts
// for nothing. The padding of an average counts as zeros, and so is a node of its own.
Form pooling(bool averages) {
  return single([=](Op& op) {
    Ints before = for_sides(op, "padding");
    Ints after = before;
    Value x = op.input(0);
    if (averages && std::ranges::max(before) > 0) {
      x = op.add("Pad", {x, op.ints(joined(joined({0, 0}, before), joined({0, 0}, after)))});
      before = after = Ints(before.size());
    }
    for (std::size_t side = 0; op.integer("ceil_mode") != 0 && side < after.size(); ++side) {
      op.input_size(0, 2 + int(side));
      after[side] += for_sides(op, "overhang")[side];
    }
    return op.add(averages ? "AveragePool" : "MaxPool", {x},
                  {{"kernel_shape", for_sides(op, "kernel")},
                   {"strides", for_sides(op, "stride")},
                   {"pads", joined(before, after)}});
  });
}

Value global_max_pool_form(Op& op) {
  return op.add("Flatten", {op.add("GlobalMaxPool", {op.input(0)})});
}

// A product with a matrix of weights along each side.
Value adaptive_pool_form(Op& op) {
  const Ints sizes = op.integers("size");
  if (std::ranges::max(sizes) == 1) return op.add("GlobalAveragePool", {op.input(0)});
  Value y = op.input(0);
  for (int side = 0; side < std::ssize(sizes); ++side) {
    const std::int64_t in = op.input_size(0, 2 + side);
    const std::int64_t out = sizes[side];
    const Tensor weights = zeros({out, in}, {op.output_type(0).dtype});
    for (std::int64_t i = 0; i < out; ++i) {
      const std::int64_t begin = i * in / out;
      const std::int64_t end = ceil_div((i + 1) * in, out);
      fill(weights.select(0, i).slice(0, begin, end), 1 / double(end - begin));
    }
    y = side + 1 == std::ssize(sizes) ? op.add("MatMul", {y, op.constant(weights.transpose(0, 1))})
                                      : op.add("MatMul", {op.constant(weights), y});
  }
  return y;
}

Value interpolate_form(Op& op) {
  const std::int64_t degree = op.integer("degree");
  const bool is_sequence = op.input_type(0).rank == 3;
  const Value x = is_sequence ? op.add("Unsqueeze", {op.input(0), op.ints({2})}) : op.input(0);
  const Value sizes =
      op.add("Concat",
             {op.add("Shape", {x}, {{"end", 2}}), is_sequence ? op.ints({1}) : op.output_size(0, 2),
              op.output_size(0, -1)},
             {{"axis", 0}});
  const char* places = op.integer("align_corners") != 0 ? "align_corners" : "half_pixel";
  const char* smooth = degree == 1 ? "linear" : "cubic";
  const Value y = op.add("Resize", {x, "", "", sizes},
                         {{"mode", degree == 0 ? "nearest" : smooth},
                          {"coordinate_transformation_mode", degree == 0 ? "asymmetric" : places},
                          {"nearest_mode", "floor"}});
  return is_sequence ? op.add("Squeeze", {y, op.ints({2})}) : y;
}

Value batch_norm_form(Op& op) {
  if (op.integer("training") != 0) fail("it normalises by the batch's own statistics");
  return op.add("BatchNormalization",
                {op.input(0), op.input(1), op.input(2), op.input(3), op.input(4)},
                {{"epsilon", op.number("eps")}});
}

// The weight is the op's input number `affine`, and the bias follows it.
Value layer_norm_of(Op& op, const Value& x, std::size_t affine) {
  const Ints shape = op.integers("normalized_shape");
  const Value weight = op.input(affine).empty() ? op.add("Expand", {op.scalar(1), op.ints(shape)})
                                                : op.input(affine);
  Values inputs{x, weight, op.input(affine + 1)};
  std::erase(inputs, "");
  return op.add("LayerNormalization", inputs,
                {{"axis", -std::ssize(shape)}, {"epsilon", op.number("eps")}});
}

Value rms_norm_of(Op& op, const Value& x, std::size_t affine) {
  Ints dims = op.integers("normalized_shape");
  for (std::int64_t i = 0; i < std::ssize(dims); ++i) dims[i] = -1 - i;
  const Value square = op.add("ReduceMean", {op.add("Mul", {x, x}), op.ints(dims)});
  const Value y =
      op.add("Div", {x, op.add("Sqrt", {op.add("Add", {square, op.scalar(op.number("eps"))})})});
  return op.input(affine).empty() ? y : op.add("Mul", {y, op.input(affine)});
}

using NormOf = Value (*)(Op&, const Value&, std::size_t);

Form norm_form(NormOf norm) {
  return single([=](Op& op) { return norm(op, op.input(0), 1); });
}

Form add_norm_form(NormOf norm) {
  return [=](Op& op) -> Values {
    const Value sum = op.add("Add", {op.input(0), op.input(1)});
    return {sum, norm(op, sum, 2)};
  };
}

Value attention_form(Op& op) {
  const std::int64_t heads = op.input_size(0, 1);
  const std::int64_t sharers = heads / op.input_size(1, 1);
  const auto for_each_head = [&](const Value& shared) {
    Ints owners(heads);
    for (std::int64_t head = 0; head < heads; ++head) owners[head] = head / sharers;
    return sharers == 1 ? shared : op.add("Gather", {shared, op.ints(owners)}, {{"axis", 1}});
  };
  const Value keys =
      op.add("Transpose", {for_each_head(op.input(1))}, {{"perm", Ints{0, 1, 3, 2}}});
  Value scores =
      op.add("Mul", {op.add("MatMul", {op.input(0), keys}), op.scalar(op.number("scale"))});
  const Value unseen = op.scalar(-std::numeric_limits<double>::infinity());
  const Value mask = op.input(3);
  if (op.integer("causal") != 0) {
    const auto places = [&](const Value& x) {
      return range_to(op, op.add("Shape", {x}, {{"start", 2}, {"end", 3}}));
    };
    const Value last = op.add("Add", {op.add("Unsqueeze", {places(op.input(0)), op.ints({1})}),
                                      op.dynamic("first_query")});
    scores = op.add("Where", {op.add("LessOrEqual", {places(op.input(1)), last}), scores, unseen});
  }
  if (!mask.empty()) {
    scores = op.input_type(3).dtype == DType::boolean ? op.add("Where", {mask, scores, unseen})
                                                      : op.add("Add", {scores, mask});
  }
  Value weights = op.add("Softmax", {scores});
  if (!mask.empty()) {  // a query that sees no key gives zeros
    const Value sees = op.add("Greater", {op.add("ReduceMax", {scores, op.ints({-1})}), unseen});
    weights = op.add("Where", {sees, weights, op.scalar(0)});
  }
  return op.add("MatMul", {weights, for_each_head(op.input(2))});
}

Value rotary_form(Op& op) {
  const Values halves =
      op.add_outputs("Split", {op.input(0)}, {{"axis", 3}, {"num_outputs", 2}}, 2);
  const auto times = [&](int half, int table) {
    return op.add("Mul", {halves[half], op.input(table)});
  };
  return op.add(
      "Concat",
      {op.add("Sub", {times(0, 1), times(1, 2)}), op.add("Add", {times(1, 1), times(0, 2)})},
      {{"axis", 3}});
}

// `gates` has PyTorch's place for each of ONNX's gates.
Form recurrent(const char* type, const Ints& gates) {
  enum : std::uint8_t {
    weight_hh = 1,
    bias_hh,
    state_h,
    state_c,
    lengths,
    sequence,
    weight_ih,
    bias_ih
  };
  return [=](Op& op) {
    const std::int64_t width = op.input_size(weight_hh, 1);
    Ints rows;
    for (const std::int64_t gate : gates) {
      for (std::int64_t i = 0; i < width; ++i) rows.push_back(gate * width + i);
    }
    const auto one_direction = [&](const Value& value) {
      return value.empty() ? value : op.add("Unsqueeze", {value, op.ints({0})});
    };
    const auto reordered = [&](std::size_t place) {
      const Value given = op.input(place);
      return one_direction(given.empty()
                               ? op.add("Expand", {op.scalar(0), op.ints({std::ssize(rows)})})
                               : op.add("Gather", {given, op.ints(rows)}));
    };
    Values inputs{op.input(sequence),
                  reordered(weight_ih),
                  reordered(weight_hh),
                  op.add("Concat", {reordered(bias_ih), reordered(bias_hh)}, {{"axis", 1}}),
                  op.input(lengths).empty() ? "" : op.cast(op.input(lengths), DType::int32),
                  one_direction(op.input(state_h)),
                  one_direction(op.input(state_c))};
    while (inputs.back().empty()) inputs.pop_back();
    std::vector<Attribute> attributes{
        {"hidden_size", width}, {"direction", op.integer("reverse") != 0 ? "reverse" : "forward"}};
    if (gates.size() == 3) attributes.push_back({"linear_before_reset", 1});
    Values outputs = op.add_outputs(type, inputs, attributes, op.output_count());
    for (std::size_t i = 0; i < outputs.size(); ++i)
      outputs[i] = op.add("Squeeze", {outputs[i], op.ints({i == 0 ? 1 : 0})});
    return outputs;
  };
}

}  // namespace

Forms layer_forms() {
  return {{"linear", single(linear_form)},
          {"conv1d", single(conv_form)},
          {"conv2d", single(conv_form)},
          {"conv_transpose1d", single(conv_form)},
          {"conv_transpose2d", single(conv_form)},
          {"max_pool1d", pooling(false)},
          {"max_pool2d", pooling(false)},
          {"avg_pool1d", pooling(true)},
          {"avg_pool2d", pooling(true)},
          {"global_max_pool", single(global_max_pool_form)},
          {"adaptive_avg_pool1d", single(adaptive_pool_form)},
          {"adaptive_avg_pool2d", single(adaptive_pool_form)},
          {"interpolate", single(interpolate_form)},
          {"batch_norm", single(batch_norm_form)},
          {"layer_norm", norm_form(layer_norm_of)},
          {"add_layer_norm", add_norm_form(layer_norm_of)},
          {"rms_norm", norm_form(rms_norm_of)},
          {"add_rms_norm", add_norm_form(rms_norm_of)},
          {"scaled_dot_product_attention", single(attention_form)},
          {"rotary", single(rotary_form)},
          {"lstm", recurrent("LSTM", {0, 3, 1, 2})},
          {"gru", recurrent("GRU", {1, 0, 2})}};
}

}  // namespace reel::onnx
