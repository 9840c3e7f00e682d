// Failures that tell of the machine, and are no verdict on a trial.
#pragma once

#include <string_view>

namespace reel::sweeps {

/// What a run that failed for this reason ran into, as in "the disk full"; empty if nothing.
std::string_view shortage_in(std::string_view reason);

/// Whether a run had too little memory for its work, which may be its settings' fault.
bool ran_out_of_memory(std::string_view reason);

}  // namespace reel::sweeps
