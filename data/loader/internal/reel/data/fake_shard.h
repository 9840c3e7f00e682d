#pragma once

#include "reel/data/loader.h"

namespace reel {

/// Some rows of fake_batch(shape, options), at the cost of those alone.
Batch fake_shard(const Shape& shape, const FakeOptions& options, Shard shard);

}  // namespace reel
