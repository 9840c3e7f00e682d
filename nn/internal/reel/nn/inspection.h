// Looking at what a model does, for summaries, graphs and profiles.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "reel/nn/model.h"
#include "reel/nn/summary.h"

namespace reel::nn {

/// Whether it is made of reel's own layers and of replayable() ones, as far as can be seen.
bool is_replayable(const Layer& layer);
bool is_replayable(const Model& model);

/// Which layers compute in bf16 in the context of the summary, and which are too small to gain.
std::string describe_rounding(const Summary& summary);

/// While it lives, the model is on its device's dry-run twin, with proxies for all its tensors
/// in the current context. Afterwards its values, gradients and mode are as they were. No other
/// thread may use the model meanwhile.
class DryRun {
 public:
  DryRun(const Model& model, bool training);
  ~DryRun();
  DryRun(const DryRun&) = delete;
  DryRun& operator=(const DryRun&) = delete;

 private:
  void swap_with_model() noexcept;

  std::shared_ptr<Store> store_;
  std::vector<Parameter> parameters_;
  std::vector<Tensor> buffers_;
  Device device_;
  bool training_;
};

}  // namespace reel::nn
