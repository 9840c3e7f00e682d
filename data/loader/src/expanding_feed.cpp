#include <utility>

#include "feed.h"

namespace reel {
namespace {

class ExpandingFeed final : public Feed {
 public:
  ExpandingFeed(const Dataset& data, std::unique_ptr<Dataset> packed, std::unique_ptr<Feed> feed)
      : data_(data), packed_(std::move(packed)), feed_(std::move(feed)) {}

  Batch get(const EpochPlan& plan, std::int64_t batch) override {
    const Batch packed = feed_->get(plan, batch);
    Batch result = data_.empty_batch(packed.x.size(0), packed.x.device());
    data_.expand(result, packed);
    return result;
  }
  bool seek(const EpochPlan& plan, std::int64_t batch) override { return feed_->seek(plan, batch); }
  void pause() noexcept override { feed_->pause(); }

 private:
  const Dataset& data_;
  std::unique_ptr<Dataset> packed_;
  std::unique_ptr<Feed> feed_;
};

}  // namespace

std::unique_ptr<Feed> make_expanding_feed(const Dataset& data, std::unique_ptr<Dataset> packed,
                                          std::unique_ptr<Feed> feed) {
  return std::make_unique<ExpandingFeed>(data, std::move(packed), std::move(feed));
}

}  // namespace reel
