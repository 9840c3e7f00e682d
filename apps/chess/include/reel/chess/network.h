#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "reel/chess/encoding.h"
#include "reel/nn/description.h"

namespace reel::chess {

/// The standard words, and these for samples of shape [C, 8, 8]:
///   sight     passes signals along ranks, files and diagonals, as far as it finds them open;
///   boardmax  adds a linear map of each channel's maximum over the board to every square;
///   movehead  scores each of the 4096 moves by its start, its end and the squares between;
///   turned    shows the layers in its brackets every position with White to move;
///   playhead  gives a policy and a value, as policy.h has them.
nn::Vocabulary words();

/// The shape of one encoded position, and the encoding that has a given shape.
Shape input_shape(Planes planes);
Planes planes_of(const Shape& input);

/// A model with an output for each Move::index() or, if it plays, as in policy.h; and the way in
/// which it sees a position.
struct Network {
  nn::Model model;
  std::string description;
  Planes planes;
  /// The games that train() has shown it, for split_by_game.
  std::string seen = {};

  /// Whether it chooses moves, where the others tell the legal ones.
  bool plays() const { return planes == Planes::mover; }
};

/// In the description, `classes` stands for the number of outputs.
Network make_network(const std::string& description, Planes planes, nn::ModelOptions options = {});

/// As save_model does.
void save_network(const std::filesystem::path& path, const Network& network);
/// In evaluation mode.
Network load_network(const std::filesystem::path& path, Device device = {});

/// The network's output for each Move::index(), in evaluation mode.
std::vector<float> move_probabilities(Network& network, const Position& position);

}  // namespace reel::chess
