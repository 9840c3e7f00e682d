#pragma once

#include <filesystem>

#include "schedule.h"

namespace reel::sweeps {

/// The ranked rows of the trials that have a finished run. Leaves `complete` and `best_command`.
SweepResult summarize(const State& state, const Schedule& round,
                      const std::filesystem::path& folder);

/// results.csv, with a row for each trial, and runs.csv, with one for each seed.
void write_tables(const SweepResult& result);

}  // namespace reel::sweeps
