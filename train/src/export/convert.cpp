#include "export/convert.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>

#include "reel/core/fail.h"
#include "reel/io/text.h"
#include "reel/kernels/tensors.h"

#include "export/trace.h"

namespace reel::onnx {
namespace {

Registry<Form>& forms() {
  static Registry<Form> registry("ONNX form", [] {
    Forms all = tensor_forms();
    std::ranges::copy(layer_forms(), std::back_inserter(all));
    return all;
  }());
  return registry;
}

bool is_fixed(const Sizes& sizes) { return sizes[0] == sizes[1] && sizes[1] == sizes[2]; }

bool have_same_values(const Tensor& a, const Tensor& b) {
  if (a.is_set_to(b)) return true;
  if (a.shape() != b.shape()) return false;
  const std::vector<double> left = a.to_vector<double>();
  const std::vector<double> right = b.to_vector<double>();
  return left.empty() || std::memcmp(left.data(), right.data(), left.size() * sizeof(double)) == 0;
}

// The whole numbers {a, b} with a * known + b = wanted.
std::optional<std::pair<std::int64_t, std::int64_t>> line_through(const Sizes& known,
                                                                  const Sizes& wanted) {
  const int other = known[0] != known[1] ? 1 : 2;
  const std::int64_t slope = (wanted[other] - wanted[0]) / (known[other] - known[0]);
  const std::int64_t rest = wanted[0] - slope * known[0];
  if (slope * known[1] + rest != wanted[1] || slope * known[2] + rest != wanted[2]) return {};
  return std::pair(slope, rest);
}

// Goes through three traces in step, and is the Op of the step in hand.
class Converter final : public Op {
 public:
  explicit Converter(const Function& function) : function_(function) {
    for (std::size_t i = 0; i < traced_rows.size(); ++i) {
      Vars inputs;
      for (const Input& input : function.inputs) inputs.emplace_back(input.examples.at(i));
      traces_.emplace_back(function.call, inputs);
    }
    const auto alike = [&](const Trace::Step& a, const Trace::Step& b) {
      return a.op == b.op && a.inputs == b.inputs && a.outputs == b.outputs;
    };
    const auto same_rank = [](const Tensor& a, const Tensor& b) { return a.dim() == b.dim(); };
    for (const Trace& other : traces_) {
      if (std::ranges::equal(other.steps, first().steps, alike) &&
          other.outputs == first().outputs &&
          std::ranges::equal(other.values, first().values, same_rank))
        continue;
      fail("the model runs other ops for another batch, so no one graph stands for it");
    }
    names_.resize(first().values.size());
  }

  ModelProto run() && {
    for (std::size_t i = 0; i < first().outputs.size(); ++i) {
      add_port(i == 0 ? function_.output : fmt::format("{}_{}", function_.output, i),
               first().outputs[i], true);
    }
    for (std::size_t i = 0; i < function_.inputs.size(); ++i) add_input(function_.inputs[i], i);
    const std::vector<bool> needed = needed_steps();
    for (step_ = 0; step_ < needed.size(); ++step_) {
      if (needed[step_]) convert_step();
    }
    for (std::size_t i = 0; i < first().outputs.size(); ++i) {
      model_.nodes.push_back({"Identity", {names_[first().outputs[i]]}, {model_.ports[i].name}});
    }
    std::vector<Port> outputs;
    std::ranges::copy_if(model_.ports, std::back_inserter(outputs), &Port::is_output);
    std::erase_if(model_.ports, std::mem_fn(&Port::is_output));
    model_.ports.insert(model_.ports.end(), outputs.begin(), outputs.end());
    return std::move(model_);
  }

  Value input(std::size_t place) override {
    return place >= input_count() || step().inputs[place] == Trace::undefined
               ? ""
               : names_[step().inputs[place]];
  }
  std::size_t input_count() const override { return step().inputs.size(); }
  std::size_t output_count() const override { return step().outputs.size(); }
  Type input_type(std::size_t place) const override { return type_of(step().inputs.at(place)); }
  Type output_type(std::size_t place) const override { return type_of(step().outputs.at(place)); }

  std::int64_t input_size(std::size_t place, int dim) const override {
    const Sizes sizes = sizes_of(step().inputs.at(place), dim);
    if (!is_fixed(sizes)) fail("dimension {} of its input changes with the model's input", dim);
    return sizes[0];
  }
  bool has(std::string_view attribute) const override {
    return step().attributes.contains(attribute);
  }
  double number(std::string_view attribute) const override {
    const auto* real = std::get_if<double>(&fixed(attribute));
    return real != nullptr ? *real : double(integer(attribute));
  }
  Ints integers(std::string_view attribute) const override { return ints_in(fixed(attribute)); }

  Value dynamic(std::string_view attribute) override {
    std::vector<Sizes> all(ints_in(attribute_in(first(), attribute)).size());
    for (std::size_t trace = 0; trace < traces_.size(); ++trace) {
      const Ints each = ints_in(attribute_in(traces_[trace], attribute));
      for (std::size_t i = 0; i < all.size(); ++i) all[i].at(trace) = each.at(i);
    }
    return vector_of(all, false);
  }
  Value output_size(std::size_t place, int dim) override {
    return vector_of({sizes_of(step().outputs.at(place), dim)}, false);
  }
  Value output_shape(bool may_infer) override {
    std::vector<Sizes> all(output_type(0).rank);
    for (int dim = 0; dim < std::ssize(all); ++dim) all[dim] = sizes_of(step().outputs[0], dim);
    return vector_of(all, may_infer);
  }

  Values add_outputs(std::string_view type, const Values& inputs,
                     const std::vector<Attribute>& attributes, std::size_t outputs) override {
    Node node{std::string(type), inputs, Values(outputs), attributes};
    for (Value& output : node.outputs)
      output = unique(fmt::format("{}_{}", type, model_.nodes.size()));
    return model_.nodes.emplace_back(std::move(node)).outputs;
  }
  Value constant(const Tensor& tensor) override {
    const auto is_it = [&](const auto& entry) { return entry.second.is_set_to(tensor); };
    const auto weight = std::ranges::find_if(function_.weights, is_it);
    Value name =
        unique(weight != function_.weights.end() ? weight->first
                                                 : fmt::format("constant_{}", taken_.size()));
    model_.initializers[name] = tensor;
    return name;
  }

 private:
  const Trace& first() const { return traces_.front(); }
  const Trace::Step& step() const { return first().steps[step_]; }
  Type type_of(std::size_t value) const {
    return {first().values.at(value).dtype(), first().values[value].dim()};
  }
  Sizes sizes_of(std::size_t value, int dim) const {
    const auto in = [&](int trace) { return traces_[trace].values.at(value).size(dim); };
    return {in(0), in(1), in(2)};
  }
  Value unique(Value name) {
    while (!taken_.insert(name).second) name += '_';
    return name;
  }

  const AttributeValue& attribute_in(const Trace& trace, std::string_view name) const {
    const auto& attributes = trace.steps[step_].attributes;
    if (!attributes.contains(name)) fail("it records no attribute '{}'", name);
    return attributes.find(name)->second;
  }
  const AttributeValue& fixed(std::string_view name) const {
    for (const Trace& other : traces_) {
      if (attribute_in(other, name) != attribute_in(first(), name))
        fail("its '{}' changes with the model's input", name);
    }
    return attribute_in(first(), name);
  }
  static Ints ints_in(const AttributeValue& value) {
    if (const auto* dims = std::get_if<Dims>(&value)) return {dims->begin(), dims->end()};
    if (const auto* whole = std::get_if<std::int64_t>(&value)) return {*whole};
    fail("one of its attributes is no whole number");
  }

  Port& add_port(const std::string& name, std::size_t value, bool is_output) {
    Port port{unique(name), std::string(to_string(type_of(value).dtype)), {}, is_output};
    for (int dim = 0; dim < type_of(value).rank; ++dim) {
      const Sizes sizes = sizes_of(value, dim);
      const bool is_length = type_of(0).rank > 1 && sizes == sizes_of(0, 1);
      std::string name = is_length ? "T" : "?";
      if (sizes == traced_rows) name = "N";
      port.shape.push_back(is_fixed(sizes) ? std::to_string(sizes[0]) : name);
    }
    return model_.ports.emplace_back(port);
  }

  void add_input(const Input& input, std::size_t value) {
    Port& port = add_port(input.name, value, false);
    port.note = input.note;
    if (input.codes.empty()) return set_name(value, port.name);
    port.type = "string";
    std::vector<std::string> keys;
    Ints codes;
    for (const auto& [key, code] : input.codes) {
      keys.push_back(key);
      codes.push_back(code);
    }
    set_name(value, add("ai.onnx.ml.LabelEncoder", {port.name},
                        {{"keys_strings", keys}, {"values_int64s", codes}, {"default_int64", -1}}));
  }

  void set_name(std::size_t value, const Value& name) {
    names_[value] = name;
    for (int dim = 0; dim < type_of(value).rank; ++dim) {
      const Sizes sizes = sizes_of(value, dim);
      if (!is_fixed(sizes) && std::ranges::count(known_, sizes, &KnownSize::sizes) == 0)
        known_.push_back({sizes, name, dim});
    }
  }

  // Those whose outputs are the same in all traces, and that have no form, are folded.
  bool is_folded(const Trace::Step& step) const {
    const bool is_an_op = step.op != Trace::constant && forms().find(step.op);
    return !is_an_op && std::ranges::all_of(step.outputs, [&](std::size_t value) {
      const Tensor& own = first().values[value];
      return !own.device().is_dry_run() && std::ranges::all_of(traces_, [&](const Trace& other) {
        return have_same_values(own, other.values[value]);
      });
    });
  }

  std::vector<bool> needed_steps() const {
    std::set<std::size_t> values(first().outputs.begin(), first().outputs.end());
    std::vector<bool> needed(first().steps.size());
    for (std::size_t i = needed.size(); i-- > 0;) {
      const Trace::Step& step = first().steps[i];
      needed[i] = std::ranges::any_of(step.outputs,
                                      [&](std::size_t value) { return values.contains(value); });
      if (needed[i] && !is_folded(step)) values.insert(step.inputs.begin(), step.inputs.end());
    }
    return needed;
  }

  void convert_step() {
    Values outputs;
    try {
      outputs = nodes_of_step();
      if (outputs.size() != output_count())
        fail("its form gives {} outputs of {}", outputs.size(), output_count());
    } catch (const Error& error) {
      fail("cannot export {}{}: {}", quote(step().op),
           step().layer.empty() ? "" : " in layer " + step().layer, error.what());
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) set_name(step().outputs[i], outputs[i]);
  }

  Values nodes_of_step() {
    if (is_folded(step())) {
      Values outputs;
      for (const std::size_t value : step().outputs)
        outputs.push_back(constant(first().values[value]));
      return outputs;
    }
    if (step().op == Trace::constant) return {sized_constant()};
    if (step().op == Trace::raw_view)
      fail("take the view of the Var instead, as with slice() or permute()");
    const std::optional<Form> form = forms().find(step().op);
    if (!form) fail("the op has no ONNX form; register_onnx can give it one");
    Values outputs = (*form)(*this);
    for (const Activation each : {Activation::relu, Activation::sigmoid, Activation::silu,
                                  Activation::gelu, Activation::gelu_tanh}) {
      if (has(to_string(each)) && !outputs.empty()) outputs[0] = activated(*this, outputs[0], each);
    }
    return outputs;
  }

  // What arange() or full() make of a size.
  Value sized_constant() {
    bool counts = true;
    bool is_uniform = true;
    std::array<double, 3> fillers{};
    Sizes lengths{};
    for (std::size_t trace = 0; trace < traces_.size(); ++trace) {
      const std::vector<double> values =
          traces_[trace].values[step().outputs[0]].to_vector<double>();
      lengths.at(trace) = std::ssize(values);
      fillers.at(trace) = values.empty() ? 0 : values[0];
      for (std::size_t i = 0; i < values.size(); ++i) {
        counts = counts && values[i] == double(i);
        is_uniform = is_uniform && values[i] == values[0];
      }
    }
    const DType dtype = output_type(0).dtype;
    if (counts)
      return add("Reshape",
                 {cast(range_to(*this, vector_of({lengths}, false)), dtype), output_shape(true)});
    if (is_uniform && std::ranges::count(fillers, fillers[0]) == 3)
      return add("Expand", {scalar(fillers[0]), output_shape(false)});
    const auto is_size = [](double value) {
      return value == std::floor(value) && std::abs(value) < 0x1p31;
    };
    if (is_uniform && std::ranges::all_of(fillers, is_size)) {
      const Value size =
          size_like({std::llround(fillers[0]), std::llround(fillers[1]), std::llround(fillers[2])});
      if (!size.empty())
        return add("Expand", {cast(add("Squeeze", {size}), dtype), output_shape(false)});
    }
    fail(
        "a tensor changes with the model's input, but no op made it; compute it from Vars, or "
        "record() it");
  }

  // A size that an earlier value has, or a line or a product of such; empty if there is none.
  Value size_like(const Sizes& wanted) {
    const auto read = [&](const KnownSize& size) {
      return add("Shape", {size.value}, {{"start", size.dim}, {"end", size.dim + 1}});
    };
    if (is_fixed(wanted)) return ints({wanted[0]});
    if (const auto same = std::ranges::find(known_, wanted, &KnownSize::sizes);
        same != known_.end())
      return read(*same);
    for (const KnownSize& size : known_) {
      if (const auto line = line_through(size.sizes, wanted)) {
        return add("Add", {add("Mul", {read(size), ints({line->first})}), ints({line->second})});
      }
    }
    for (const KnownSize& a : known_) {
      for (const KnownSize& b : known_) {
        const Sizes product{a.sizes[0] * b.sizes[0], a.sizes[1] * b.sizes[1],
                            a.sizes[2] * b.sizes[2]};
        const auto line = is_fixed(product) ? std::nullopt : line_through(product, wanted);
        if (line && line->second == 0)
          return add("Mul", {add("Mul", {read(a), read(b)}), ints({line->first})});
      }
    }
    return {};
  }

  Value vector_of(const std::vector<Sizes>& all, bool may_infer) {
    const auto changing = std::ranges::count_if(all, std::not_fn(is_fixed));
    if (changing == 0 || (changing == 1 && may_infer)) {
      Ints numbers;
      for (const Sizes& sizes : all) numbers.push_back(is_fixed(sizes) ? sizes[0] : -1);
      return ints(numbers);
    }
    Values parts;
    for (const Sizes& sizes : all) {
      Value& part = parts.emplace_back(size_like(sizes));
      if (part.empty() && std::exchange(may_infer, false)) part = ints({-1});
      if (part.empty())
        fail("one of its sizes follows from the model's input in a way that cannot be stated");
    }
    return add("Concat", parts, {{"axis", 0}});
  }

  struct KnownSize {
    Sizes sizes;
    Value value;
    int dim;
  };

  const Function& function_;
  std::vector<Trace> traces_;
  std::size_t step_ = 0;
  Values names_;  // of the traces' values
  std::set<Value> taken_;
  std::vector<KnownSize> known_;
  ModelProto model_;
};

}  // namespace

Value Op::scalar(double value) { return constant(full({}, value, {output_type(0).dtype})); }

Value Op::ints(const Ints& values) { return constant(Tensor::from(values, {std::ssize(values)})); }

Value Op::cast(const Value& value, DType dtype) {
  return add("Cast", {value}, {{"to", element_type(to_string(dtype))}});
}

Value range_to(Op& op, const Value& end) {
  const auto number = [&](double value) { return op.constant(full({}, value, {DType::int64})); };
  return op.add("Range", {number(0), op.add("Squeeze", {end}), number(1)});
}

ModelProto convert(const Function& function) { return Converter(function).run(); }

}  // namespace reel::onnx

void reel::register_onnx(const std::string& op, onnx::Form form) {
  onnx::forms().add(op, std::move(form));
}
