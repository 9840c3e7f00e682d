#pragma once

#include "reel/autograd/tape.h"
#include "reel/nn/mode_guard.h"

namespace reel::nn {

/// While it lives, the model is in evaluation mode, needs no tape, and is faster: a batch norm that
/// follows a convolution in a Sequential is folded into it, and the CPU packs each filter once.
/// That takes up to five times the filters' memory. Meanwhile one thread uses the model, and only
/// load_state_dict() may change its weights. PyTorch: torch.inference_mode()
class Inference {
 public:
  explicit Inference(const Model& model);
  ~Inference();
  Inference(const Inference&) = delete;
  Inference& operator=(const Inference&) = delete;

 private:
  std::shared_ptr<Store> store_;
  ModeGuard evaluation_;
  NoGrad no_grad_;
};

}  // namespace reel::nn
