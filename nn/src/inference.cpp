#include "reel/nn/inference.h"

#include <atomic>

#include "reel/kernels/convolution.h"
#include "reel/kernels/tensors.h"

#include "folding.h"
#include "store.h"
#include "wrappers.h"

namespace reel::nn {
namespace {

// Of all models, so that a Sequential need not look at its layers while there is none.
std::atomic<int> living_inferences = 0;

bool is_inferring(const Scope& scope) {
  const Store& store = store_of(scope);
  // The proxies of a dry run must stay out of the kept filters.
  return store.inferences > 0 && !store.options.device.is_dry_run() && !scope.training();
}

PreparedFilter prepare(const Var& weight, const Var& bias, const BatchNorm* norm) {
  if (norm == nullptr) return {weight, bias};
  const Var scale = norm->weight / sqrt(Var(norm->running_var.value()) + norm->options.eps);
  const Var mean = norm->running_mean.value();
  Shape per_output{scale.size(0)};
  while (per_output.size() < weight.dim()) per_output.push_back(1);
  const Tensor scaled = (weight * reshape(scale, per_output)).value();
  return {kernels::in_order(scaled, kernels::filter_order(weight.dim())),
          norm->bias - (bias.defined() ? mean - bias : mean) * scale};
}

template <class Options, class Conv>
Var convolve_with(const Conv& conv, const Var& x, const BatchNorm* norm) {
  const auto& own = conv.options;
  const Options options{own.stride, own.padding, own.dilation, own.groups,
                        norm != nullptr ? norm->options.activation : own.activation};
  if (!is_inferring(conv.scope))
    return convolve_packed(x, conv.weight, conv.bias, options, nullptr);
  auto& filters = store_of(conv.scope).filters;
  const std::pair<const void*, const void*> key{&conv.weight.value(),
                                                norm != nullptr ? &norm->weight.value() : nullptr};
  if (!filters.contains(key)) filters[key] = prepare(conv.weight, conv.bias, norm);
  PreparedFilter& filter = filters[key];
  return convolve_packed(x, filter.weight, filter.bias, options, &filter.packed);
}

template <class Conv>
bool folds_into(const Conv* conv, const BatchNorm& norm) {
  return conv != nullptr && conv->options.activation == Activation::none &&
         &store_of(conv->scope) == &store_of(norm.scope) && is_inferring(conv->scope) &&
         conv->weight.value().size(0) == norm.weight.value().size(0);
}

}  // namespace

Inference::Inference(const Model& model) : store_(store_of(model)), evaluation_(model, false) {
  ++store_->inferences;
  ++living_inferences;
}

Inference::~Inference() {
  --living_inferences;
  if (--store_->inferences == 0) store_->filters.clear();
}

Var apply(const Conv1d& conv, const Var& x, const BatchNorm* norm) {
  return convolve_with<Conv1dOptions>(conv, x, norm);
}

Var apply(const Conv2d& conv, const Var& x, const BatchNorm* norm) {
  return convolve_with<Conv2dOptions>(conv, x, norm);
}

Var apply_folded(const Layer& first, const Layer& second, const Var& x) {
  const BatchNorm* norm = living_inferences > 0 ? layer_as<BatchNorm>(second) : nullptr;
  if (norm == nullptr) return {};
  if (const auto* conv = layer_as<Conv2d>(first); folds_into(conv, *norm))
    return apply(*conv, x, norm);
  if (const auto* conv = layer_as<Conv1d>(first); folds_into(conv, *norm))
    return apply(*conv, x, norm);
  return {};
}

}  // namespace reel::nn
