#include "reel/data/reshaped.h"

#include <numeric>
#include <utility>
#include <vector>

#include "reel/data/subset.h"
#include "reel/io/pack.h"

namespace reel {
namespace {

class Reshaped final : public Dataset {
 public:
  Reshaped(std::shared_ptr<const Dataset> source, const Shape& sample)
      : source_(std::move(source)),
        sample_(sample),
        source_x_(source_->empty_batch(1, Device::cpu().dry_run()).x) {}

  std::int64_t size() const override { return source_->size(); }
  bool in_memory() const override { return source_->in_memory(); }
  std::uint64_t fingerprint() const override { return source_->fingerprint(); }
  std::optional<std::int64_t> class_of(std::int64_t row) const override {
    return source_->class_of(row);
  }
  std::optional<std::int64_t> group_of(std::int64_t row) const override {
    return source_->group_of(row);
  }

  Batch empty_batch(std::int64_t count, Device device) const override {
    Batch batch = source_->empty_batch(count, device);
    batch.x = {};  // before the new one takes its memory
    Shape shape = sample_;
    shape.insert(0, count);
    batch.x = Tensor::empty(shape, {source_x_.dtype(), device});
    return batch;
  }

 private:
  void fill(const Batch& batch, std::span<const std::int64_t> rows) const override {
    fill_augmented(batch, rows, {});
  }

  void fill_augmented(const Batch& batch, std::span<const std::int64_t> rows,
                      std::span<const RandomStream> streams) const override {
    Shape shape = source_x_.shape();
    shape[0] = std::ssize(rows);
    if (source_x_.is_contiguous()) {
      source_->read(
          {batch.x.as_strided(shape, source_x_.strides()), batch.y, batch.more_x, batch.more_y},
          rows, streams);
      return;
    }
    // Channels last in memory, while a reshape goes by the logical order.
    const Tensor x = source_->empty_batch(shape[0], Device::cpu()).x;
    source_->read({x, batch.y, batch.more_x, batch.more_y}, rows, streams);
    std::vector<std::int64_t> all(rows.size());
    std::iota(all.begin(), all.end(), 0);
    pack_rows(x, all, batch.x.raw_data());
  }

  std::shared_ptr<const Dataset> source_;
  Shape sample_;
  Tensor source_x_;  // one row, without memory
};

}  // namespace

Shape sample_shape(const Dataset& data) {
  Shape shape = data.empty_batch(1, Device::cpu().dry_run()).x.shape();
  shape.erase(0);
  return shape;
}

std::shared_ptr<const Dataset> reshaped(std::shared_ptr<const Dataset> data, const Shape& sample) {
  if (!data || sample_shape(*data) == sample) return data;
  // A subset stays outermost, where a subset of it can see through it.
  if (const auto* part = dynamic_cast<const Subset*>(data.get())) {
    return std::make_shared<Subset>(reshaped(part->whole(), sample), part->rows(), part->groups());
  }
  return std::make_shared<Reshaped>(std::move(data), sample);
}

}  // namespace reel
