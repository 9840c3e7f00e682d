// Kernels over the rows of contiguous [rows, classes] matrices.
#pragma once

#include "reel/kernels/launch.h"

namespace reel::kernels {

struct Softmax {
  Tensor y, x;
};
void run(const Cpu&, const Softmax&);
void run(const Cuda&, const Softmax&);

/// dx = y * (dy - sum(dy * y))
struct SoftmaxGradient {
  Tensor dx, dy, y;
};
void run(const Cpu&, const SoftmaxGradient&);
void run(const Cuda&, const SoftmaxGradient&);

/// losses = -sum(target * log_softmax(logits)), where a zero target adds nothing even to -inf.
/// A class index outside the logits is a Fault.
struct CrossEntropy {
  Tensor losses;  // [rows]
  Tensor logits;  // at least one class
  Tensor target;  // int64 class indices [rows], or probabilities [rows, classes]
};
void run(const Cpu&, const CrossEntropy&);
void run(const Cuda&, const CrossEntropy&);

/// dlogits = scale * dloss * (softmax(logits) * sum(target) - target)
struct CrossEntropyGradient {
  Tensor dlogits, logits, target;
  Tensor dloss;  // one element
  double scale;
};
void run(const Cpu&, const CrossEntropyGradient&);
void run(const Cuda&, const CrossEntropyGradient&);

}  // namespace reel::kernels
