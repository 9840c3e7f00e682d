#include "reel/core/fail.h"
#include "reel/data/dataset.h"
#include "reel/kernels/tensors.h"

namespace reel {
namespace {

Tensor fake_inputs(const Shape& shape, RandomStream stream, Device device) {
  if (shape.size() != 4) return normal(shape, 0, 1, stream, {.device = device});
  return normal({shape[0], shape[2], shape[3], shape[1]}, 0, 1, stream, {.device = device})
      .permute({0, 3, 1, 2});
}

Tensor fake_targets(std::int64_t rows, const FakeOptions& options, RandomStream stream) {
  if (options.classes == 0) {
    return uniform({rows, options.outputs}, 0, 1, stream, {.device = options.device});
  }
  if (options.device.is_dry_run()) return Tensor::empty({rows}, {DType::int64, options.device});
  RandomSequence random(stream);
  std::vector<std::int64_t> classes(rows);
  for (std::int64_t& label : classes) label = random.below(options.classes);
  return Tensor::from(classes, {rows}).to(options.device);
}

}  // namespace

Batch fake_batch(const Shape& shape, FakeOptions options) {
  if (shape.empty()) fail("fake_batch: the shape needs a first dimension that counts rows");
  if (options.classes < 0) fail("fake_batch: classes must be 0 or more, got {}", options.classes);
  const RandomStream stream = RandomStream(options.seed) / "fake";
  return {fake_inputs(shape, stream / "inputs", options.device),
          fake_targets(shape[0], options, stream / "targets")};
}

}  // namespace reel
