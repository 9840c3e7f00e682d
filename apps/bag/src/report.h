#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "reel/core/tensor.h"

namespace reel::bagging {

/// What a worker tells rank 0 of a member: first its weights, and then its predictions. It travels
/// as bytes within a process too, so no tensor of a worker's pool or stream ever leaves the worker.
struct Report {
  enum class Kind : std::uint8_t { finished, cut_short, predictions };

  Kind kind = Kind::finished;
  std::int64_t member = 0;
  int rank = 0;
  /// With weights: Observer::history().
  std::string history;
  std::map<std::string, Tensor> tensors;

  /// For a process of the same build. The tensors may be on any device.
  std::string encode() const;
  /// Its tensors are on the CPU.
  static Report decode(std::string_view bytes);
};

}  // namespace reel::bagging
