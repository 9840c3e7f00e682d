// The files that a sweep's command reads, as far as its words tell.
#pragma once

#include "reel/train/result_folder.h"

#include "sweep/definition.h"

namespace reel::sweeps {

/// All that exists and is named by the command, by a setting, or in the file of a --config there.
Paths named_paths(const Definition& definition);

}  // namespace reel::sweeps
