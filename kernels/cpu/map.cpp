#include <cstring>

#include "reel/kernels/detail/map_cpu.h"

#include "cpu/runs.h"

namespace reel::kernels::detail {
namespace {

template <class Word>
void copy_words(std::byte* to, std::int64_t to_stride, const std::byte* from,
                std::int64_t from_stride, std::int64_t count) {
  constexpr std::int64_t size = sizeof(Word);
  if (from_stride == 0 && to_stride == 1) {
    Word word;
    std::memcpy(&word, from, size);
    cpu::vectorized([=] {
      for (std::int64_t i = 0; i < count; ++i) std::memcpy(to + i * size, &word, size);
    });
    return;
  }
  for (std::int64_t i = 0; i < count; ++i) {
    std::memcpy(to + i * to_stride * size, from + i * from_stride * size, size);
  }
}

// A tensor as elements of some size, whatever they mean.
struct Operand {
  Operand() = default;
  explicit Operand(const Tensor& tensor)
      : data(static_cast<std::byte*>(tensor.raw_data())),
        size(size_of(tensor.dtype())),
        copy(copy_words<std::uint8_t>) {
    if (size == 4) copy = copy_words<std::uint32_t>;
    if (size == 8) copy = copy_words<std::uint64_t>;
  }

  std::byte* data = nullptr;
  std::int64_t size = 0;
  decltype(&copy_words<std::uint8_t>) copy = nullptr;
};

}  // namespace

void for_each_run(int threads, const Tensor& out, std::span<const Tensor> in,
                  cpu::FunctionRef<void(void* const*, std::int64_t)> body) {
  constexpr int most = Walk::max_operands;
  constexpr std::int64_t buffered = 1024;
  const Walk walk = plan_walk(out, in);
  Operand operands[most] = {Operand(out)};
  bool all_contiguous = walk.strides[0][0] == 1;
  for (std::size_t i = 1; i <= in.size(); ++i) {
    operands[i] = Operand(in[i - 1]);
    all_contiguous &= walk.strides[i][0] == 1;
  }

  const auto on_run = [&](const std::int64_t* offsets, std::int64_t count) {
    alignas(64) std::byte buffers[most][buffered * sizeof(double)];
    const auto first = [&](std::size_t i) {
      return operands[i].data + offsets[i] * operands[i].size;
    };
    void* runs[most] = {};
    for (std::size_t i = 0; i <= in.size(); ++i) {
      const std::int64_t stride = walk.strides[i][0];
      runs[i] = stride == 1 ? first(i) : buffers[i];
      if (i > 0 && stride != 1) operands[i].copy(buffers[i], 1, first(i), stride, count);
    }
    body(runs, count);
    if (const std::int64_t stride = walk.strides[0][0]; stride != 1) {
      operands[0].copy(first(0), stride, buffers[0], 1, count);
    }
  };
  cpu::parallel_runs<most>(threads, walk, all_contiguous ? cpu::task_elements : buffered, on_run);
}

}  // namespace reel::kernels::detail
