#include "cpu/map.h"

#include "reel/kernels/formulas.h"

#include "cpu/runs.h"

namespace reel::kernels::cpu {

template <class T>
void for_each_run(int threads, const Tensor& out, std::span<const Tensor> in,
                  FunctionRef<void(T*, const T* const*, std::int64_t)> body) {
  constexpr int operands = Walk::max_operands;
  constexpr std::int64_t buffered = 1024;
  const Walk walk = plan_walk(out, in);
  T* data[operands] = {out.data<T>()};
  bool all_contiguous = walk.strides[0][0] == 1;
  for (std::size_t i = 1; i <= in.size(); ++i) {
    data[i] = in[i - 1].data<T>();
    all_contiguous &= walk.strides[i][0] == 1;
  }

  const auto on_run = [&](const std::int64_t* offsets, std::int64_t count) {
    alignas(64) T buffers[operands][buffered];
    T* runs[operands] = {};
    for (std::size_t i = 0; i <= in.size(); ++i) {
      const std::int64_t stride = walk.strides[i][0];
      T* first = data[i] + offsets[i];
      runs[i] = stride == 1 ? first : buffers[i];
      if (i == 0 || stride == 1) continue;
      if (stride == 0) {
        std::fill_n(buffers[i], count, *first);
      } else {
        for (std::int64_t j = 0; j < count; ++j) buffers[i][j] = first[j * stride];
      }
    }
    body(runs[0], runs + 1, count);
    if (const std::int64_t stride = walk.strides[0][0]; stride != 1) {
      for (std::int64_t j = 0; j < count; ++j) data[0][offsets[0] + j * stride] = runs[0][j];
    }
  };
  parallel_runs<operands>(threads, walk, all_contiguous ? task_elements : buffered, on_run);
}

template void for_each_run(int, const Tensor&, std::span<const Tensor>,
                           FunctionRef<void(float*, const float* const*, std::int64_t)>);
template void for_each_run(int, const Tensor&, std::span<const Tensor>,
                           FunctionRef<void(double*, const double* const*, std::int64_t)>);

}  // namespace reel::kernels::cpu

namespace reel::kernels {

#define REEL_INSTANTIATE(Formula) template void run(const Cpu&, const Map<Formula>&);
REEL_FOR_EACH_FORMULA(REEL_INSTANTIATE)

}  // namespace reel::kernels
