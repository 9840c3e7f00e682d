#pragma once

#include <cstdint>
#include <memory>

#include "reel/data/loader.h"

#include "epoch_plan.h"

namespace reel {

/// One way of getting batches to a device. All ways give the same bits. Which one a loader takes,
/// and what that allocates, depends on shapes and options alone, and is the same in a dry run.
class Feed {
 public:
  virtual ~Feed() = default;

  virtual Batch get(const EpochPlan& plan, std::int64_t batch) = 0;
  /// As seek_on_device.
  virtual bool seek(const EpochPlan& /*plan*/, std::int64_t /*batch*/) { return false; }
  /// Returns when no other thread is reading the data set.
  virtual void pause() noexcept {}
};

/// Makes each batch when it is asked for.
std::unique_ptr<Feed> make_direct_feed(const Dataset& data, Device device);
/// Keeps all rows on the device, and gathers batches there.
std::unique_ptr<Feed> make_resident_feed(const Dataset& data, Device device);
/// Has workers make batches ahead.
std::unique_ptr<Feed> make_prefetch_feed(const Dataset& data, const LoaderOptions& options);
/// Expands on the device what `feed` brings there of `packed`, which is data.packed().
std::unique_ptr<Feed> make_expanding_feed(const Dataset& data, std::unique_ptr<Dataset> packed,
                                          std::unique_ptr<Feed> feed);

}  // namespace reel
