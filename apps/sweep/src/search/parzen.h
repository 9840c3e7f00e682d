#pragma once

#include <span>
#include <vector>

#include "reel/core/random.h"

#include "sampler.h"
#include "search/domain.h"

namespace reel::sweeps {

/// A density over a space: a mixture of a kernel at each of some points, and a wide prior. A kernel
/// spans all variables at once, so values that were good together are drawn together.
class ParzenEstimator {
 public:
  struct Sample {
    const Point* point;
    double weight;
    /// The least standard deviation of its kernel, on the unit interval.
    double narrowest;
  };
  /// The prior weighs as much as an average sample.
  ParzenEstimator(Space space, std::span<const Sample> samples);

  /// Up to a constant.
  double log_density(const Point& point) const;
  Point draw(RandomSequence& random) const;

 private:
  // Along an ordered variable, a Gaussian that is cut off at the ends. Along another, `width` is
  // the chance that any value is drawn instead of the centre.
  struct Factor {
    double centre, width;
  };
  struct Kernel {
    double weight;
    std::vector<Factor> factors;  // one for each variable
    double log_height = 0;        // of the weight over the Gaussians' areas
  };

  void add_ordered_factors(std::size_t variable, std::span<const Sample> samples);
  void add_unordered_factors(std::size_t variable, std::span<const Sample> samples);

  Space space_;
  std::vector<Kernel> kernels_;  // the prior is the last
  double total_weight_ = 0;
};

}  // namespace reel::sweeps
