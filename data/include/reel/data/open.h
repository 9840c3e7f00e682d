// Data from any source that reel reads, made ready for a model.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "reel/data/training_data.h"

namespace reel {

/// Opens a table, a folder of images or arrays, and splits it as split_rows does. Whatever is
/// learnt from a table, such as a column's mean, is learnt from its training rows. With
/// Task::language it opens a text file or a folder of them, and holds out its end.
TrainingData open_data(const std::filesystem::path& path, DataOptions options = {});

/// Whether it is arrays or registered data, and so no text.
bool holds_tensors(const std::filesystem::path& path);

/// Gives the samples another shape with as many numbers, as Tensor::view would.
void reshape_samples(TrainingData& data, const Shape& input);

/// Opens data as the training data of a model was opened. Of data that comes with a test set, it
/// takes that. A table's columns may be in another order, and the target may be absent.
NewData open_new_data(const std::filesystem::path& path, const Shape& input,
                      const Preprocessing& preprocessing,
                      const std::vector<std::string>& class_names, const ReadOptions& options = {});

/// Of a regression's targets.
TargetScale target_scale(const Preprocessing& preprocessing);

}  // namespace reel
