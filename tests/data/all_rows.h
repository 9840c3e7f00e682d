#pragma once

#include "reel/data/loader.h"

namespace reel::testing {

/// The whole data set as one batch, by way of a loader.
inline Batch all_rows(const Dataset& data, LoaderOptions options = {}) {
  options.batch_size = data.size();
  return Loader(data, options).epoch(0)[0];
}

}  // namespace reel::testing
