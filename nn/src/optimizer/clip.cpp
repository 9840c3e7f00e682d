#include "reel/nn/clip.h"

#include "reel/core/fail.h"
#include "reel/kernels/clip.h"

#include "optimizer/parameters.h"

namespace reel::nn {
namespace {

std::vector<Tensor> gradients_of(const std::vector<Parameter>& parameters) {
  std::vector<Tensor> gradients;
  for (const Parameter& parameter : parameters) {
    if (parameter.has_grad()) gradients.push_back(parameter.grad());
  }
  return gradients;
}

Device checked_device(std::string_view op, const std::vector<Parameter>& parameters, double limit) {
  if (!(limit >= 0)) fail("{}: the limit must be 0 or more, got {}", op, limit);
  expect_distinct(op, parameters);
  return common_options(op, parameters).device;
}

}  // namespace

Tensor clip_grad_norm(const std::vector<Parameter>& parameters, double max_norm) {
  const Device device = checked_device("clip_grad_norm", parameters, max_norm);
  const std::vector<Tensor> gradients = gradients_of(parameters);
  Tensor norm = Tensor::empty({}, {DType::float64, device});
  launch(device, kernels::JointNorm{norm, gradients});
  launch(device, kernels::Clip{gradients, max_norm, norm});
  return norm;
}

void clip_grad_value(const std::vector<Parameter>& parameters, double clip_value) {
  const Device device = checked_device("clip_grad_value", parameters, clip_value);
  const std::vector<Tensor> gradients = gradients_of(parameters);
  launch(device, kernels::Clip{gradients, clip_value, {}});
}

}  // namespace reel::nn
