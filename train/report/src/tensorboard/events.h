// TensorBoard's Event messages, each as one record of an event file.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "histogram.h"

namespace reel::tensorboard {

// Each is stamped with the present time.

std::string version_record();
/// Tells a TensorBoard that is watching to forget what it has read from `step` on.
std::string start_record(std::int64_t step);
std::string scalar_record(std::int64_t step, std::string_view tag, double value);
std::string histogram_record(std::int64_t step, std::string_view tag, const Histogram& histogram);
std::string graph_record(std::string_view graph_def);

struct Record {
  enum class Kind : std::uint8_t { scalar, histogram, graph, other };

  Kind kind = Kind::other;
  std::int64_t step = 0;
  std::string tag;
  std::string_view bytes;  ///< with the framing
};

/// The records of a file that these functions made, as far as it is whole.
std::vector<Record> parse_records(std::string_view file);

}  // namespace reel::tensorboard
