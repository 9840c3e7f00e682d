#include "fit/batches.h"

#include <memory>
#include <optional>

#include <fmt/format.h>

#include "reel/core/fail.h"
#include "reel/data/fake_shard.h"
#include "reel/data/loader.h"
#include "reel/data/seek.h"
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

Batches over_and_over(const std::vector<Batch>& turns, std::function<Texts()> settings) {
  return {.per_epoch = steps_per_epoch_of_one_batch,
          .after = [turns](std::int64_t done) { return turns[done % std::ssize(turns)]; },
          .settings = std::move(settings),
          .rows = turns.at(0).x.size(0),
          .last_rows = turns[0].x.size(0),
          .seek = [is_one = turns.size() == 1](std::int64_t) { return is_one; }};
}

// A loader's batches, numbered through all its epochs.
class Steps {
 public:
  explicit Steps(const Loader& loader) : loader_(loader), per_epoch_(loader.size()) {}

  Batch after(std::int64_t done) { return epoch_of(done)[done % per_epoch_]; }
  bool seek(std::int64_t done) { return seek_on_device(epoch_of(done), done % per_epoch_); }

 private:
  const Epoch& epoch_of(std::int64_t done) {
    if (!epoch_ || number_ != done / per_epoch_) {
      number_ = done / per_epoch_;
      epoch_ = loader_.epoch(number_);
    }
    return *epoch_;
  }

  Loader loader_;
  std::int64_t per_epoch_, number_ = 0;
  std::optional<Epoch> epoch_;
};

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
  const auto steps = std::make_shared<Steps>(loader);
  const std::int64_t last_rows = data.size() - (loader.size() - 1) * options.batch_size;
  return {.per_epoch = loader.size(),
          .after = [steps](std::int64_t done) { return steps->after(done); },
          .settings = [&data, size = options.batch_size] { return settings_of(data, size); },
          .rows = loader.size() == 1 ? last_rows : options.batch_size,
          .last_rows = last_rows,
          .seek = [steps](std::int64_t done) { return steps->seek(done); }};
}

Batches batches_of(const Batch& batch, const nn::Model& model, const FitOptions& options,
                   std::int64_t parts) {
  if (!batch.x.defined() || batch.x.dim() == 0 || batch.x.size(0) == 0) {
    fail("fit: the batch has no rows");
  }
  const std::int64_t rows = batch.x.size(0) / parts;
  std::vector<Batch> turns(parts);
  for (std::int64_t i = 0; i < parts; ++i) {
    turns[i] = rows_of(batch.slice(i * rows, (i + 1) * rows), shard_of(options.parallel))
                   .to(model.device());
  }
  return over_and_over(turns, [=] { return settings_of(TensorDataset(batch), rows); });
}

Batches fake_batches(const Shape& shape, const FakeOptions& fake, const FitOptions& options) {
  if (shape[0] < 1) fail("fit: the batch has no rows");
  std::vector<Batch> turns;
  for (FakeOptions next = fake; std::ssize(turns) < options.fake_batches; ++next.seed) {
    turns.push_back(fake_shard(shape, next, shard_of(options.parallel)));
  }
  const Texts settings{
      {"batch_size", fmt::to_string(shape[0])},
      {"training data", fmt::format("fake {} with {} outputs", to_string(shape), fake.outputs)}};
  return over_and_over(turns, [settings] { return Texts(settings); });
}

}  // namespace reel
