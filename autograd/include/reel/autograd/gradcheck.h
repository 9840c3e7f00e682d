#pragma once

#include <functional>
#include <vector>

#include "reel/autograd/var.h"

namespace reel {

/// How closely gradcheck looks.
struct GradcheckOptions {
  double step = 1e-6;       ///< of the central differences
  double tolerance = 1e-6;  ///< absolute, plus the same share of the numerical gradient
};

/// Checks the gradients of `function` against finite differences, for every element of every input.
/// Works on float64 copies, on the inputs' device. Throws an Error that names the first element at
/// fault, with both values. PyTorch: torch.autograd.gradcheck
void gradcheck(const std::function<Var(const std::vector<Var>&)>& function,
               const std::vector<Tensor>& inputs, GradcheckOptions options = {});
void gradcheck(const std::function<Var(const Var&)>& function, const Tensor& input,
               GradcheckOptions options = {});
/// For a name with overloads, such as one that your function shares with one of reel's.
template <class Result>
void gradcheck(Result (*function)(const Var&), const Tensor& input, GradcheckOptions options = {}) {
  gradcheck(std::function<Var(const Var&)>(function), input, options);
}

}  // namespace reel
