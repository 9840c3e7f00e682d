#include "feed.h"

namespace reel {
namespace {

class DirectFeed final : public Feed {
 public:
  DirectFeed(const Dataset& data, Device device) : data_(data), device_(device) {}

  Batch get(const EpochPlan& plan, std::int64_t batch) override {
    const std::vector<std::int64_t> rows = plan.rows_of(batch);
    if (device_.is_dry_run()) return data_.empty_batch(std::ssize(rows), device_);
    const Batch host = data_.empty_batch(std::ssize(rows), Device::cpu());
    data_.read(host, rows, plan.streams(rows));
    return host.to(device_);
  }

 private:
  const Dataset& data_;
  Device device_;
};

}  // namespace

std::unique_ptr<Feed> make_direct_feed(const Dataset& data, Device device) {
  return std::make_unique<DirectFeed>(data, device);
}

}  // namespace reel
