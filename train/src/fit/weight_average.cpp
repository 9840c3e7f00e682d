#include "fit/weight_average.h"

#include <algorithm>

#include "reel/kernels/compute.h"
#include "reel/kernels/formulas.h"
#include "reel/kernels/tensors.h"

namespace reel {

WeightAverage::WeightAverage(const nn::Model& model, double decay)
    : own_(model.state_dict()), decay_(decay) {
  for (const auto& [name, parameter] : model.named_parameters()) {
    if (!parameter.requires_grad()) own_.erase(name);
  }
  std::erase_if(own_, [](const auto& entry) { return !is_floating(entry.second.dtype()); });
  for (const auto& [name, tensor] : own_) average_[name] = clone(tensor);
}

// Early on the decay is lower, so that the first weights are soon forgotten.
void WeightAverage::update(std::int64_t step) {
  const double decay = std::min(decay_, double(step - 1) / double(step + 8));
  for (const auto& [name, average] : average_) {
    kernels::map_into(average, kernels::Lerp{.weight = decay}, own_.at(name), average);
  }
}

void WeightAverage::swap() {
  for (const auto& [name, average] : average_) {
    const Tensor kept = clone(average);
    copy(average, own_.at(name));
    copy(own_.at(name), kept);
  }
}

}  // namespace reel
