#include "reel/kernels/clip.h"

#include <cmath>
#include <numeric>

#include "reel/core/visit_dtype.h"
#include "reel/kernels/detail/segments.h"

#include "cpu/runtime/vectorized.h"

namespace reel::kernels {
namespace {

using namespace cpu;

Segments segments_of(std::span<const Tensor> tensors) {
  Segments segments;
  for (const Tensor& tensor : tensors) segments.add(tensor.numel());
  return segments;
}

template <class T>
double sum_of_squares(const T* values, std::int64_t count) {
  double sum = 0;
  vectorized([=, &sum] {
    sum = sum_of(count, [=](std::int64_t i) { return double(values[i]) * double(values[i]); });
  });
  return sum;
}

template <class T, class Change>
void change_all(const Cpu& cpu, std::span<const Tensor> tensors, const Change& change) {
  const Segments segments = segments_of(tensors);
  parallel_for(cpu.threads, segments.tasks(), [&](std::int64_t task, int) {
    segments.for_each_in(task, [&](std::int64_t tensor, std::int64_t begin, std::int64_t end) {
      vectorized([=, values = tensors[tensor].data<T>()] {
        for (std::int64_t i = begin; i < end; ++i) values[i] = change(values[i]);
      });
    });
  });
}

}  // namespace

std::int64_t workspace_bytes(const Cpu&, const JointNorm& joint) {
  return segments_of(joint.tensors).tasks() * std::int64_t{sizeof(double)};
}

void run(const Cpu& cpu, const JointNorm& joint) {
  const Segments segments = segments_of(joint.tensors);
  auto* of_task = reinterpret_cast<double*>(cpu.workspace);
  parallel_for(cpu.threads, segments.tasks(), [&](std::int64_t task, int) {
    double sum = 0;
    segments.for_each_in(task, [&](std::int64_t index, std::int64_t begin, std::int64_t end) {
      const Tensor& tensor = joint.tensors[index];
      visit_floating(tensor.dtype(), [&]<class T>(T) {
        sum += sum_of_squares(tensor.data<T>() + begin, end - begin);
      });
    });
    of_task[task] = sum;
  });
  *joint.norm.data<double>() = std::sqrt(std::accumulate(of_task, of_task + segments.tasks(), 0.0));
}

void run(const Cpu& cpu, const Clip& clip) {
  if (clip.tensors.empty()) return;
  visit_floating(clip.tensors.front().dtype(), [&]<class T>(T) {
    if (!clip.norm.defined()) {
      change_all<T>(cpu, clip.tensors, [limit = T(clip.limit)](T x) { return clamped(x, limit); });
    } else if (const T factor = T(clip_factor(*clip.norm.data<double>(), clip.limit));
               factor != 1) {
      change_all<T>(cpu, clip.tensors, [factor](T x) { return factor * x; });
    }
  });
}

}  // namespace reel::kernels
