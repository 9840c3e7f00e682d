// Doubling, with faults that only its CUDA kernel has: twice(fault=race) and so on.
#include <reel/plugin.h>

using namespace reel;

namespace {

struct Twice {
  Tensor out, in;
  std::string fault;
};

void run(const kernels::Cpu&, const Twice& kernel) {
  visit_floating(kernel.in.dtype(), [&]<class T>(T) {
    const T* in = kernel.in.data<T>();
    std::transform(in, in + kernel.in.numel(), kernel.out.data<T>(), [](T x) { return 2 * x; });
  });
}

#ifdef __CUDACC__
template <class T>
__global__ void twice(T* out, const T* in, std::int64_t count, T factor, bool waits) {
  __shared__ T shared_factor;
  if (threadIdx.x == 0) shared_factor = factor;
  if (waits) __syncthreads();
  for (const std::int64_t i : kernels::gpu::grid_indices(count)) out[i] = shared_factor * in[i];
}

void run(const kernels::Cuda& cuda, const Twice& kernel) {
  const std::int64_t count = kernel.in.numel() + (kernel.fault == "overrun" ? 1 : 0);
  visit_floating(kernel.in.dtype(), [&]<class T>(T) {
    kernels::gpu::start(cuda, twice<T>, kernels::gpu::thread_for_each(count), kernel.out.data<T>(),
                        kernel.in.data<T>(), count, T(kernel.fault == "value" ? 3 : 2),
                        kernel.fault != "race");
  });
}
#endif

Tensor doubled(const Tensor& x, const std::string& fault) {
  Tensor out = Tensor::empty(x.shape(), x.options());
  kernels::launch(x.device(), Twice{out, contiguous(x), fault});
  return out;
}

}  // namespace

REEL_PLUGIN() {
  register_layer("twice", [](nn::Word& word) -> nn::Layer {
    return [fault = word.text("fault", "none")](const Var& x) {
      return record("twice", doubled(x.value(), fault), {x},
                    [fault](const Tensor& dy, std::span<const Gradient> inputs) {
                      inputs[0].add(doubled(dy, fault));
                    });
    };
  });
}
