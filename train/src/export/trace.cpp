#include "export/trace.h"

#include "reel/autograd/tape.h"
#include "reel/core/fail.h"
#include "reel/core/tracer.h"

namespace reel::onnx {
namespace {

// Follows values by their addresses. It holds them all, so no address is used twice.
class Recorder final : Tracer {
 public:
  explicit Recorder(Trace& trace) : Tracer(/*hears_dry_runs=*/true), trace_(trace) {}

  std::size_t add(const Tensor& value, bool is_computed) {
    trace_.values.push_back(value);
    computed.push_back(is_computed);
    return by_address_[value.raw_data()].emplace_back(trace_.values.size() - 1);
  }

  std::size_t source_of(const Tensor& value) {
    if (!value.defined()) return Trace::undefined;
    const auto find = [&](auto place, const auto& fits) {
      if (place == by_address_.end()) return Trace::undefined;
      const auto found = std::find_if(place->second.rbegin(), place->second.rend(), fits);
      return found == place->second.rend() ? Trace::undefined : *found;
    };
    const auto here = by_address_.find(value.raw_data());
    std::size_t source =
        find(here, [&](std::size_t i) { return trace_.values[i].is_set_to(value); });
    if (source != Trace::undefined) return source;

    const auto shares = [&](std::size_t i) {
      return computed[i] && trace_.values[i].is_alias_of(value);
    };
    source = find(here, [&](std::size_t i) {
      const Tensor& known = trace_.values[i];
      return shares(i) && known.numel() == value.numel() && known.is_contiguous() &&
             value.is_contiguous();
    });
    if (source != Trace::undefined) return add_step("reshape", {source}, value);
    const auto after = by_address_.upper_bound(value.raw_data());
    source = find(after, shares);
    if (source == Trace::undefined && after != by_address_.begin())
      source = find(std::prev(after), shares);
    return source == Trace::undefined ? add_step(Trace::constant, {}, value)
                                      : add_step(Trace::raw_view, {source}, value);
  }

  /// For each value, whether it depends on the inputs.
  std::vector<bool> computed;

 private:
  std::string layer() const { return layers.empty() ? "" : std::string(layers.back().path); }

  std::size_t add_step(std::string_view op, const std::vector<std::size_t>& inputs,
                       const Tensor& output) {
    trace_.steps.push_back({std::string(op), layer(), inputs, {add(output, !inputs.empty())}});
    return trace_.values.size() - 1;
  }

  void end_op(const Op& op) override {
    Trace::Step step{std::string(op.name), layer()};
    bool is_computed = false;
    for (const Tensor& input : op.inputs) {
      const std::size_t source = step.inputs.emplace_back(source_of(input));
      is_computed = is_computed || (input.defined() && computed[source]);
    }
    for (const Tensor& output : op.outputs) step.outputs.push_back(add(output, is_computed));
    for (const auto& [name, value] : op.attributes) step.attributes.emplace(name, value);
    trace_.steps.push_back(std::move(step));
  }

  Trace& trace_;
  std::map<const void*, std::vector<std::size_t>> by_address_;
};

}  // namespace

Trace::Trace(const std::function<Vars(const Vars&)>& function, const Vars& inputs) {
  const NoGrad no_grad;
  Recorder recorder(*this);
  for (const Var& input : inputs) recorder.add(input.value(), /*is_computed=*/true);
  for (const Var& output : function(inputs)) {
    if (!output.defined()) fail("an output of the model is undefined");
    outputs.push_back(recorder.source_of(output.value()));
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!recorder.computed[i]) continue;
    values[i] = Tensor::empty(values[i].shape(), {values[i].dtype(), Device::cpu().dry_run()});
  }
}

}  // namespace reel::onnx
