// An op with its own CPU and CUDA kernels and its own backward pass: running sums along the last
// dimension.
#include <iostream>

#include <reel/extend.h>
#include <reel/reel.h>

using namespace reel;

// A kernel is a struct of arguments, with a run() for each kind of device.
struct RunningSum {
  Tensor out, in;  // contiguous [rows, length]
  bool backwards;
};

template <class T>
REEL_HOST_DEVICE void sum_along(T* out, const T* in, std::int64_t length, bool backwards) {
  double total = 0;
  for (std::int64_t step = 0; step < length; ++step) {
    const std::int64_t i = backwards ? length - 1 - step : step;
    total += in[i];
    out[i] = static_cast<T>(total);
  }
}

void run(const kernels::Cpu& cpu, const RunningSum& kernel) {
  const std::int64_t length = kernel.in.size(1);
  visit_floating(kernel.in.dtype(), [&]<class T>(T) {
    T* out = kernel.out.data<T>();
    const T* in = kernel.in.data<T>();
    const auto on_rows = [&](std::int64_t row, std::int64_t end) {
      for (; row < end; ++row) {
        sum_along(out + row * length, in + row * length, length, kernel.backwards);
      }
    };
    kernels::cpu::parallel_ranges(cpu.threads, kernel.in.size(0), length, on_rows);
  });
}

#ifdef __CUDACC__
namespace {

template <class T>
__global__ void sum_rows(T* out, const T* in, std::int64_t rows, std::int64_t length,
                         bool backwards) {
  for (const std::int64_t row : kernels::gpu::grid_indices(rows)) {
    sum_along(out + row * length, in + row * length, length, backwards);
  }
}

}  // namespace

void run(const kernels::Cuda& cuda, const RunningSum& kernel) {
  const std::int64_t rows = kernel.in.size(0);
  visit_floating(kernel.in.dtype(), [&]<class T>(T) {
    kernels::gpu::start(cuda, sum_rows<T>, kernels::gpu::thread_for_each(rows),
                        kernel.out.data<T>(), kernel.in.data<T>(), rows, kernel.in.size(1),
                        kernel.backwards);
  });
}
#endif

Tensor running_sum(const Tensor& x, bool backwards) {
  Tensor out = Tensor::empty(x.shape(), x.options());
  if (out.numel() == 0) return out;
  const Shape rows{-1, x.size(-1)};
  kernels::launch(x.device(), RunningSum{out.view(rows), contiguous(x).view(rows), backwards});
  return out;
}

// The op: check, compute, record. An input adds to every later sum, so its gradient is the
// running sum of dy from the other end.
Var cumsum(const Var& x) {
  check_operands("cumsum", {{"the input", x.value()}});
  return record("cumsum", running_sum(x.value(), false), {x},
                [](const Tensor& dy, std::span<const Gradient> inputs) {
                  inputs[0].add(running_sum(dy, true));
                });
}

int main(int argc, char** argv) {
  const Device device = Device::parse(argc > 1 ? argv[1] : "auto");

  std::cout << cumsum(linspace(1, 8, 8, {.device = device}).view({2, 4})) << '\n';

  gradcheck(cumsum, normal({2, 3, 5}, 0, 1, RandomStream(0), {.device = device}));
  std::cout << "gradcheck passed\n";
}
