#include <algorithm>
#include <numeric>

#include "reel/core/backend.h"
#include "reel/core/capture.h"
#include "reel/core/integers.h"
#include "reel/data/batches.h"
#include "reel/kernels/next_rows.h"
#include "reel/kernels/tensors.h"

#include "feed.h"

namespace reel {
namespace {

constexpr std::int64_t upload_bytes = 1 << 20;  // at a time

class ResidentFeed final : public Feed {
 public:
  ResidentFeed(const Dataset& data, Device device)
      : data_(data),
        device_(device),
        all_(packed_batch(data, data.size(), device)),
        order_(Tensor::empty({data.size()}, {DType::int64, device})),
        cursor_(Tensor::empty({ceil_div(std::ssize(all_.tensors()), 2)}, {DType::int64, device})) {
    if (!device.is_dry_run()) upload_rows();
  }

  // The order goes up once an epoch, and each batch leaves the cursor at the next one's start. So a
  // batch copies nothing and waits for nothing.
  bool seek(const EpochPlan& plan, std::int64_t batch) override {
    if (plan.number() != epoch_ && !device_.is_dry_run()) upload_order(plan);
    const std::int64_t begin = plan.batching().begin(batch);
    if (*is_sought_ || next_ != begin) fill(cursor_, double(begin));
    next_ = plan.batching().end(batch);
    *is_sought_ = true;
    return true;
  }

  Batch get(const EpochPlan& plan, std::int64_t batch) override {
    const std::int64_t begin = plan.batching().begin(batch);
    const std::int64_t rows = plan.batching().end(batch) - begin;
    if (!*is_sought_ || next_ != begin + rows || plan.number() != epoch_) {
      Capture::interrupt("the step reads from a loader, and should be given its batch instead");
      seek(plan, batch);
    }
    if (Capture* capture = Capture::current()) capture->follow_flag(is_sought_, *is_sought_);
    Batch result = data_.empty_batch(rows, device_);
    std::vector<Tensor> out = result.tensors();
    std::vector<Tensor> in = all_.tensors();
    out.resize(2 * cursor_.numel());
    in.resize(out.size());
    for (std::int64_t pair = 0; pair < cursor_.numel(); ++pair) {
      kernels::launch(device_, kernels::NextRows{.out = {out[2 * pair], out[2 * pair + 1]},
                                                 .in = {in[2 * pair], in[2 * pair + 1]},
                                                 .order = order_,
                                                 .cursor = cursor_.select(0, pair),
                                                 .phase = begin % rows});
    }
    *is_sought_ = false;
    return result;
  }

 private:
  void upload_rows() const {
    const std::int64_t step = 1 + upload_bytes / std::max<std::int64_t>(1, row_bytes(data_));
    for (std::int64_t begin = 0; begin < data_.size(); begin += step) {
      std::vector<std::int64_t> rows(std::min(step, data_.size() - begin));
      std::iota(rows.begin(), rows.end(), begin);
      const Batch there = all_.slice(begin, begin + std::ssize(rows));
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
  Tensor cursor_;            // one for each launch, which takes two tensors
  std::int64_t next_ = -1;   // where the cursor is, once a batch that is sought has been taken
  std::shared_ptr<bool> is_sought_ = std::make_shared<bool>(false);
};

}  // namespace

std::unique_ptr<Feed> make_resident_feed(const Dataset& data, Device device) {
  return std::make_unique<ResidentFeed>(data, device);
}

}  // namespace reel
