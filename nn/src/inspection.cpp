#include "reel/nn/inspection.h"

#include <utility>

#include "reel/autograd/swap_parameters.h"
#include "reel/core/tracer.h"

#include "store.h"

namespace reel::nn {

Var Scope::run(std::string_view kind, const std::function<Var()>& layer) const {
  Tracer* tracer = Tracer::current(Device::cpu().dry_run());
  // A description's layer and the built-in one that it stands for share a scope, and count as one.
  if (tracer == nullptr || (!tracer->layers.empty() && tracer->layers.back().path == path_)) {
    return layer();
  }
  std::vector<Tracer::Layer> inside = tracer->layers;
  inside.push_back({path_, kind, store_.get()});
  const ScopedValue running(tracer->layers, std::move(inside));
  tracer->begin_layer();
  Var output = layer();
  tracer->end_layer(output.value());
  return output;
}

DryRun::DryRun(const Model& model, bool training)
    : store_(store_of(model)), device_(model.device().dry_run()), training_(training) {
  // Always new tensors, so that they count in this context even if the model is on the twin.
  const auto proxy = [&](const Tensor& tensor) {
    return Tensor::empty({tensor.numel()}, {tensor.dtype(), device_})
        .as_strided(tensor.shape(), tensor.strides());
  };
  for (const auto& [name, parameter] : store_->parameters) {
    parameters_.emplace_back(proxy(parameter.value())).set_requires_grad(parameter.requires_grad());
  }
  for (const auto& buffer : store_->buffers) buffers_.push_back(proxy(*buffer.value));
  swap_with_model();
}

DryRun::~DryRun() { swap_with_model(); }

void DryRun::swap_with_model() noexcept {
  for (std::size_t i = 0; i < parameters_.size(); ++i) {
    swap_parameters(parameters_[i], store_->parameters[i].parameter);
  }
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    std::swap(buffers_[i], *store_->buffers[i].value);
  }
  std::swap(device_, store_->options.device);
  std::swap(training_, store_->training);
}

}  // namespace reel::nn
