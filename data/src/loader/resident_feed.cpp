#include <algorithm>
#include <numeric>

#include "reel/core/backend.h"
#include "reel/kernels/index.h"

#include "batches.h"
#include "loader/feed.h"

namespace reel {
namespace {

constexpr std::int64_t upload_bytes = 1 << 20;  // at a time

// [1, rows, elements], as they lie in memory
Tensor as_rows(const Tensor& packed) {
  const std::int64_t columns = row_elements(packed);
  return packed.as_strided({1, packed.size(0), columns}, {packed.numel(), columns, 1});
}

class ResidentFeed final : public Feed {
 public:
  ResidentFeed(const Dataset& data, Device device)
      : data_(data),
        device_(device),
        all_(packed_batch(data, data.size(), device)),
        order_(Tensor::empty({data.size()}, {DType::int64, device})) {
    if (!device.is_dry_run()) upload_rows();
  }

  // The order goes up once an epoch, so a batch copies nothing and waits for nothing.
  Batch get(const EpochPlan& plan, std::int64_t batch) override {
    if (plan.number() != epoch_ && !device_.is_dry_run()) upload_order(plan);
    const Tensor rows = order_.slice(0, plan.batching().begin(batch), plan.batching().end(batch));
    Batch result = data_.empty_batch(rows.size(0), device_);
    for_each_pair(all_, result, [&](const Tensor& from, const Tensor& to) {
      kernels::launch(device_, kernels::Gather{as_rows(to), as_rows(from), rows});
    });
    return result;
  }

 private:
  void upload_rows() const {
    const std::int64_t step = 1 + upload_bytes / std::max<std::int64_t>(1, row_bytes(data_));
    for (std::int64_t begin = 0; begin < data_.size(); begin += step) {
      std::vector<std::int64_t> rows(std::min(step, data_.size() - begin));
      std::iota(rows.begin(), rows.end(), begin);
      const Batch there = slice_rows(all_, begin, begin + std::ssize(rows));
      for_each_pair(data_.batch(rows), there, [&](const Tensor& from, const Tensor& to) {
        backend_of(device_).upload(to.raw_data(), from.raw_data(), bytes_of(from));
      });
    }
  }

  void upload_order(const EpochPlan& plan) {
    const std::vector<std::int64_t> rows = plan.rows(0, data_.size());
    backend_of(device_).upload(order_.raw_data(), rows.data(), bytes_of(order_));
    epoch_ = plan.number();
  }

  const Dataset& data_;
  Device device_;
  Batch all_;
  Tensor order_;
  std::int64_t epoch_ = -1;  // whose order that is
};

}  // namespace

std::unique_ptr<Feed> make_resident_feed(const Dataset& data, Device device) {
  return std::make_unique<ResidentFeed>(data, device);
}

}  // namespace reel
