// For files that define an op or an optimizer with kernels of its own. Compiled by nvcc, which
// CMake's reel_kernel_sources() arranges, such a file serves both devices; as plain C++, the CPU
// alone.
#pragma once

#include "reel/autograd/checks.h"
#include "reel/autograd/elementwise.h"
#include "reel/autograd/tape.h"
#include "reel/core/error.h"
#include "reel/core/visit_dtype.h"
#include "reel/kernels/cpu.h"
#include "reel/kernels/detail/for_each.h"
#include "reel/kernels/detail/map_cpu.h"
#include "reel/kernels/detail/update_cpu.h"
#include "reel/kernels/launch.h"
#include "reel/kernels/map.h"
#include "reel/kernels/math.h"
#include "reel/kernels/tensors.h"
#include "reel/nn/update_rule.h"

#ifdef __CUDACC__
#include "reel/kernels/cuda.cuh"
#include "reel/kernels/detail/map_cuda.cuh"
#include "reel/kernels/detail/update_cuda.cuh"
#else
template <class Formula, int Inputs>
void reel::kernels::run(const Cuda&, const Map<Formula, Inputs>&) {
  detail::fail_without_cuda_kernel(typeid(Formula));
}
template <class Rule>
void reel::kernels::run(const Cuda&, const Update<Rule>&) {
  detail::fail_without_cuda_kernel(typeid(Rule));
}
#endif
