#pragma once

#include <span>
#include <string>

#include "reel/sweep/result.h"

#include "report/run_curves.h"

namespace reel::sweeps {

struct Figure {
  std::string caption;
  std::string png;  ///< the file's bytes
};

/// report.html, which loads nothing from elsewhere. Each row sketches its curve from the first set.
std::string page_of(const SweepResult& result, std::span<const Figure> figures,
                    std::span<const CurveSet> curves);

}  // namespace reel::sweeps
