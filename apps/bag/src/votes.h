#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "reel/bag/ensemble.h"

namespace reel::bagging {

/// Adds up members' predictions. The last bits of a mean depend on the order of the members.
class Votes {
 public:
  Votes(std::int64_t rows, Voting voting) : voting_(voting), voters_(rows) {}

  /// A member's predictions for these rows, or for all.
  void add(const Predictions& member, std::span<const std::int64_t> rows);
  void add(const Predictions& member);

  /// For the rows that some member has answered, in order. Undefined values if there are none.
  Predictions mean() const;

 private:
  Voting voting_;
  std::vector<std::int64_t> voters_;  // of each row
  std::vector<std::string> class_names_;
  std::int64_t width_ = 0;
  std::vector<double> sums_;    // [rows, width]
  std::vector<double> labels_;  // [rows] classes, [rows, width] values, or none
};

}  // namespace reel::bagging
