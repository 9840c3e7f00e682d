#include <deque>
#include <utility>

#include "reel/core/copy_stream.h"
#include "reel/data/batches.h"

#include "feed.h"
#include "workers.h"

namespace reel {
namespace {

// A fixed number of host buffers, which the workers fill with the batches after the last one that
// was asked for. Each has room for the largest batch, so memory is the same all through an epoch.
class ReadAhead {
 public:
  ReadAhead(const Dataset& data, std::optional<int> workers) : workers_(data, workers) {}

  void add_buffer(Batch buffer) { idle_.push_back(std::move(buffer)); }

  // Waits for the batch, and gives up its buffer.
  Batch take(const EpochPlan& plan, std::int64_t batch) {
    if (plan.number() != epoch_ || batch != first_) {
      cancel();
      epoch_ = plan.number();
      first_ = batch;
    }
    submit(plan);
    try {
      workers_.finish_oldest();
    } catch (...) {
      cancel();
      throw;
    }
    Batch buffer = std::move(busy_.front());
    busy_.pop_front();
    ++first_;
    return buffer;
  }

  // Puts the idle buffers to work, as far as the epoch goes.
  void submit(const EpochPlan& plan) {
    while (!idle_.empty() && first_ + std::ssize(busy_) < plan.batching().batches()) {
      std::vector<std::int64_t> rows = plan.rows_of(first_ + std::ssize(busy_));
      std::vector<RandomStream> streams = plan.streams(rows);
      workers_.submit(idle_.back(), std::move(rows), std::move(streams));
      busy_.push_back(std::move(idle_.back()));
      idle_.pop_back();
    }
  }

  void cancel() {
    workers_.cancel();
    for (Batch& buffer : busy_) idle_.push_back(std::move(buffer));
    busy_.clear();
  }

 private:
  std::vector<Batch> idle_;
  std::deque<Batch> busy_;  // with batches first_, first_ + 1, ... of epoch_
  std::int64_t epoch_ = 0, first_ = 0;
  Workers workers_;
};

class PrefetchFeed : public Feed {
 public:
  PrefetchFeed(const Dataset& data, const LoaderOptions& options)
      : ahead(data, options.workers),
        device(options.device),
        data_(data),
        capacity_(Batching(data.size(), options).largest()) {}

  void pause() noexcept override { ahead.cancel(); }

 protected:
  Batch new_buffer(Device place) const { return packed_batch(data_, capacity_, place); }

  static Batch used_part(const Batch& buffer, const EpochPlan& plan, std::int64_t batch) {
    return buffer.slice(0, plan.batching().end(batch) - plan.batching().begin(batch));
  }

  ReadAhead ahead;
  Device device;

 private:
  const Dataset& data_;
  std::int64_t capacity_;
};

// A buffer becomes the caller's batch, and a new one from the pool takes its place.
class CpuFeed final : public PrefetchFeed {
 public:
  CpuFeed(const Dataset& data, const LoaderOptions& options) : PrefetchFeed(data, options) {
    for (int i = 0; i < options.prefetch; ++i) ahead.add_buffer(new_buffer(device));
  }

  Batch get(const EpochPlan& plan, std::int64_t batch) override {
    Batch fresh = new_buffer(device);
    if (device.is_dry_run()) return used_part(fresh, plan, batch);
    const Batch filled = ahead.take(plan, batch);
    ahead.add_buffer(std::move(fresh));
    ahead.submit(plan);
    return used_part(filled, plan, batch);
  }
};

// The buffers are pinned. A batch's place on the GPU is taken one step early, so its copy need not
// wait for that step's kernels, and runs beside them.
class CudaFeed final : public PrefetchFeed {
 public:
  CudaFeed(const Dataset& data, const LoaderOptions& options)
      : PrefetchFeed(data, options), next_(new_buffer(device)) {
    if (device.is_dry_run()) return;
    copies_ = make_copy_stream(device);
    copies_->follow_kernels();
    const PinnedContext pinned(device);
    for (int i = 0; i <= options.prefetch; ++i) ahead.add_buffer(new_buffer(Device::cpu()));
  }

  Batch get(const EpochPlan& plan, std::int64_t batch) override {
    Batch fresh = new_buffer(device);
    if (device.is_dry_run()) return used_part(fresh, plan, batch);
    Batch result = used_part(next_, plan, batch);

    if (being_copied_.x.defined()) {
      copies_->wait();
      ahead.add_buffer(std::exchange(being_copied_, {}));
    }
    being_copied_ = ahead.take(plan, batch);
    for_each_pair(being_copied_, result, [&](const Tensor& from, const Tensor& to) {
      copies_->upload(to.raw_data(), from.raw_data(), bytes_of(to));
    });
    next_ = std::move(fresh);
    copies_->follow_kernels();
    return result;
  }

 private:
  Batch next_;
  Batch being_copied_;
  std::unique_ptr<CopyStream> copies_;  // ends first, and waits for the copies as it does
};

}  // namespace

std::unique_ptr<Feed> make_prefetch_feed(const Dataset& data, const LoaderOptions& options) {
  if (options.device.is_cuda()) return std::make_unique<CudaFeed>(data, options);
  return std::make_unique<CpuFeed>(data, options);
}

}  // namespace reel
