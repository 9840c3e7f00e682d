// The rows on which training makes its choices. The test rows choose nothing.
#pragma once

#include <filesystem>

#include "reel/train/fit_options.h"

namespace reel {

/// Whether early stopping or the plateau schedule will choose by the score of held-out rows.
bool needs_validation(const FitOptions& options);

/// The DataOptions::version under which a checkpoint, or a folder of an ensemble's members, was
/// begun. Where there is none, it is today's.
int data_version_of(const std::filesystem::path& path);
/// `version`, or that of the checkpoint if the run resumes from an older one. All ranks call it.
int data_version_for(const FitOptions& options, int version);

}  // namespace reel
