#include "reel/core/fail.h"
#include "reel/data/fake_shard.h"
#include "reel/kernels/compute.h"
#include "reel/kernels/formulas.h"
#include "reel/kernels/random.h"

namespace reel {
namespace {

// The shard's rows of a float32 tensor of `shape` that is drawn from the distribution.
Tensor draw_rows(Shape shape, kernels::Distribution distribution, Shard shard, Device device) {
  constexpr int per_block = kernels::Distribution::per_block<float>;
  const std::int64_t rows = shape[0];
  shape[0] = shard.first(rows);
  distribution.first_block = shape.numel() / per_block;
  const std::int64_t skipped = shape.numel() % per_block;
  shape[0] = shard.size(rows);
  const Tensor drawn = Tensor::empty({skipped + shape.numel()}, {.device = device});
  launch(device, kernels::RandomFill{drawn, distribution});
  return drawn.slice(0, skipped, drawn.numel()).view(shape);
}

Tensor fake_inputs(const Shape& shape, RandomStream stream, Shard shard, Device device) {
  const kernels::Distribution normal{.key = stream.key(), .normal = true, .offset = 0, .scale = 1};
  if (shape.size() != 4) return draw_rows(shape, normal, shard, device);
  return draw_rows({shape[0], shape[2], shape[3], shape[1]}, normal, shard, device)
      .permute({0, 3, 1, 2});
}

Tensor fake_targets(std::int64_t rows, const FakeOptions& options, RandomStream stream,
                    Shard shard) {
  if (options.classes == 0) {
    const Tensor chances = draw_rows(
        {rows, options.outputs}, {.key = stream.key(), .normal = false, .offset = 0, .scale = 1},
        shard, options.device);
    if (options.density > 0) {
      kernels::map_into(chances, kernels::Below{.limit = options.density}, chances);
    }
    return chances;
  }
  const std::int64_t count = shard.size(rows);
  if (options.device.is_dry_run()) return Tensor::empty({count}, {DType::int64, options.device});
  RandomSequence random(stream);
  for (std::int64_t row = 0; row < shard.first(rows); ++row) random.below(options.classes);
  std::vector<std::int64_t> classes(count);
  for (std::int64_t& label : classes) label = random.below(options.classes);
  return Tensor::from(classes, {count}).to(options.device);
}

}  // namespace

Batch fake_shard(const Shape& shape, const FakeOptions& options, Shard shard) {
  if (shape.empty()) fail("fake_batch: the shape needs a first dimension that counts rows");
  if (options.classes < 0) fail("fake_batch: classes must be 0 or more, got {}", options.classes);
  const RandomStream stream = RandomStream(options.seed) / "fake";
  return {fake_inputs(shape, stream / "inputs", shard, options.device),
          fake_targets(shape[0], options, stream / "targets", shard)};
}

Batch fake_batch(const Shape& shape, FakeOptions options) { return fake_shard(shape, options, {}); }

}  // namespace reel
