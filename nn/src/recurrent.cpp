#include "reel/nn/recurrent.h"

#include "reel/core/fail.h"
#include "reel/nn/decoding.h"

#include "optional_dropout.h"

namespace reel::nn {

RecurrentStack::RecurrentStack(const Scope& scope, bool is_lstm, std::int64_t in,
                               std::int64_t width, const Options& options)
    : scope_(scope), is_lstm_(is_lstm), directions_(options.bidirectional ? 2 : 1) {
  if (options.layers < 1 || options.layers > 100) {
    fail("a recurrent layer takes 1 to 100 layers, got {}", options.layers);
  }
  const std::int64_t gates = (is_lstm ? 4 : 3) * width;
  for (std::int64_t layer = 0; layer < options.layers; ++layer, in = directions_ * width) {
    dropouts_.push_back(
        optional_dropout(scope / "dropout" / layer, layer > 0 ? options.dropout : 0));
    for (std::int64_t direction = 0; direction < directions_; ++direction) {
      const auto add = [&](std::string_view name, const Shape& shape) {
        if (shape.size() == 1 && !options.bias) return Parameter();
        return scope.parameter(
            fmt::format("{}_l{}{}", name, layer, direction == 1 ? "_reverse" : ""), shape,
            init::fan_in(width));
      };
      weights_.push_back({add("weight_ih", {gates, in}), add("weight_hh", {gates, width}),
                          add("bias_ih", {gates}), add("bias_hh", {gates})});
    }
  }
}

Recurrent RecurrentStack::run(const Var& x, const RecurrentState& state,
                              const Tensor& lengths) const {
  const auto each_of = [&](const Var& all) {
    if (all.defined() && (all.dim() != 3 || all.size(0) != std::ssize(weights_))) {
      fail("a recurrent layer expected a state [{}, N, width], got {}", weights_.size(),
           to_string(all.shape()));
    }
    return all.defined() ? unbind(all) : Vars(weights_.size());
  };
  Vars h = each_of(state.h);
  Vars c = each_of(state.c);
  const Var output = scope_.run(is_lstm_ ? "Lstm" : "Gru", [&] {
    Var sequence = x;
    for (std::size_t i = 0; const Layer& dropout : dropouts_) {
      sequence = dropout(sequence);
      Vars outputs;
      for (std::int64_t direction = 0; direction < directions_; ++direction, ++i) {
        const auto& [weight_ih, weight_hh, bias_ih, bias_hh] = weights_[i];
        const Recurrent one =
            (is_lstm_ ? lstm : gru)(sequence, {weight_ih, weight_hh, bias_ih, bias_hh},
                                    {{h[i], c[i]}, lengths, direction == 1});
        outputs.push_back(one.output);
        h[i] = one.state.h;
        c[i] = one.state.c;
      }
      sequence = directions_ == 1 ? outputs[0] : cat(outputs, 2);
    }
    return sequence;
  });
  return {output, {stack(h), is_lstm_ ? stack(c) : Var()}};
}

Var RecurrentStack::operator()(const Var& x) const {
  if (scope_.decoding() == nullptr) return run(x).output;
  std::vector<Tensor>& kept = scope_.decoding()->kept();
  kept.resize(2);
  const Recurrent result = run(x, {kept[0], kept[1]});
  kept = {result.state.h.value(), result.state.c.value()};
  return result.output;
}

}  // namespace reel::nn
