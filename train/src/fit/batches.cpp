#include "fit/batches.h"

#include <optional>

#include <fmt/format.h>

#include "reel/core/fail.h"
#include "reel/data/fake_shard.h"
#include "reel/data/loader.h"
#include "reel/train/data_parallel.h"

#include "fit/step.h"

namespace reel {
namespace {

constexpr std::int64_t steps_per_epoch_of_one_batch = 100;

Texts settings_of(const Dataset& data, std::int64_t batch_size) {
  return {{"batch_size", fmt::to_string(batch_size)},
          {"training data",
           fmt::format("{} rows with the fingerprint {:016x}", data.size(), data.fingerprint())}};
}

}  // namespace

Batches batches_of(const Dataset& data, const nn::Model& model, const FitOptions& options) {
  if (data.size() == 0) fail("fit: the data set has no rows");
  const Loader loader(data, {.batch_size = options.batch_size,
                             .shuffle = options.shuffle,
                             .seed = options.seed,
                             .device = model.device(),
                             .merge_single_last_row = needs_two_rows(model),
                             .augment = true,
                             .shard = shard_of(options.parallel),
                             .workers = options.loading.workers,
                             .prefetch = options.loading.prefetch,
                             .resident_bytes = options.loading.resident_bytes});
  const auto after = [loader, epoch = std::optional<Epoch>()](std::int64_t done) mutable {
    const std::int64_t batch = done % loader.size();
    if (!epoch || batch == 0) epoch = loader.epoch(done / loader.size());
    return (*epoch)[batch];
  };
  return {loader.size(), after,
          [&data, size = options.batch_size] { return settings_of(data, size); }};
}

Batches batches_of(const Batch& batch, const nn::Model& model, const FitOptions& options) {
  if (!batch.x.defined() || batch.x.dim() == 0 || batch.x.size(0) == 0) {
    fail("fit: the batch has no rows");
  }
  const Batch own = rows_of(batch, shard_of(options.parallel));
  const Batch there{own.x.to(model.device()), own.y.defined() ? own.y.to(model.device()) : own.y};
  const auto settings = [&batch] {
    return settings_of(TensorDataset(batch.x, batch.y), batch.x.size(0));
  };
  return {steps_per_epoch_of_one_batch, [there](std::int64_t) { return Batch(there); }, settings};
}

Batches fake_batches(const Shape& shape, const FakeOptions& fake, const FitOptions& options) {
  if (shape[0] < 1) fail("fit: the batch has no rows");
  const Batch own = fake_shard(shape, fake, shard_of(options.parallel));
  const Texts settings{
      {"batch_size", fmt::to_string(shape[0])},
      {"training data", fmt::format("fake {} with {} outputs", to_string(shape), fake.outputs)}};
  return {steps_per_epoch_of_one_batch, [own](std::int64_t) { return Batch(own); },
          [settings] { return Texts(settings); }};
}

}  // namespace reel
