// Several models of one kind that answer together, and their file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <vector>

#include "reel/train/onnx.h"
#include "reel/train/predict.h"

namespace reel {

/// How the members' answers become one. Regression targets are averaged either way.
enum class Voting : std::uint8_t {
  soft,  ///< the mean of their probabilities
  hard,  ///< each class's share of their votes; of classes that tie, the first wins
};

/// Models of one kind, and the way in which they vote.
struct Ensemble {
  std::vector<nn::Model> members;
  /// What all the members share.
  ModelInfo info;
  Voting voting = Voting::soft;
};

/// Builds a model with the given seed, dtype and device.
using ModelMaker = std::function<nn::Model(nn::ModelOptions)>;

/// As predict for one model.
Predictions predict(const Ensemble& ensemble, const Dataset& rows, std::int64_t batch_size = 64);

/// As export_onnx for one model.
std::vector<onnx::Port> export_onnx(const std::filesystem::path& path, const Ensemble& ensemble);

/// Replaces the file atomically. Its bytes depend on the weights, `info` and `voting` alone.
void save_ensemble(const std::filesystem::path& path, const Ensemble& ensemble);

/// Builds the members again, in evaluation mode. A model file is an ensemble of one. A damaged or
/// newer file is refused by name.
Ensemble load_ensemble(const std::filesystem::path& path, Device device = {},
                       const nn::Vocabulary& words = nn::standard_words());
/// The same for members that are written in C++, and so have no description.
Ensemble load_ensemble(const std::filesystem::path& path, const ModelMaker& make_member,
                       Device device = {});

}  // namespace reel
