#pragma once

#include <functional>
#include <optional>
#include <span>

#include "reel/core/random.h"

#include "sampler.h"
#include "search/domain.h"

namespace reel::sweeps {

/// The tree-structured Parzen estimator of Bergstra et al. (2011): of some points drawn near the
/// best trials, the one where those are densest beside the other trials. Nothing while too few
/// trials have ended, or if it finds no point that `is_new`.
std::optional<Point> propose_by_tpe(Space space, std::span<const Observation> history,
                                    const std::function<bool(const Point&)>& is_new,
                                    RandomStream stream);

}  // namespace reel::sweeps
