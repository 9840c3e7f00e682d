#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "reel/batch/search.h"
#include "reel/chess/network.h"
#include "reel/train/recipe.h"

namespace reel::chess {

/// Those of docs/reference/chess.md; the first is the default.
std::vector<Recipe> named_models();
/// A named model, or a description with plain settings and the loss that suits its last word. With
/// Planes::mover it is one that plays, which all functions below then train and evaluate as such.
Recipe recipe_for(std::string_view name_or_description, std::optional<Planes> planes = {});

/// The passes over so many positions that suit a network that plays.
std::int64_t epochs_to_play(std::int64_t positions);

/// Fails unless the games have moves from which such a network can learn.
void expect_moves(const Games& games);
/// The only loss of such a network: policy_value_loss.
inline constexpr const char* play_loss_name = "policy+value";

/// make_loss's names, "bce+cross-entropy" and "bce+light-cross-entropy". Targets mark the legal
/// moves; cross-entropy takes them as a uniform distribution.
Loss legal_move_loss(std::string_view name, nn::Output output = nn::Output::logits);
std::vector<std::string> loss_names();

/// On a LegalMoveDataset, in evaluation mode. A move counts as predicted if its probability is
/// above 0.5.
///   test_loss       plain BCE, the mean over positions and all 4096 outputs
///   test_accuracy   the share of positions whose predicted moves are exactly the legal ones
///   precision       the share of predicted moves that are legal; 0 if there are none
///   recall          the share of legal moves that are predicted
///   legal_top_move  the share of positions whose most probable move is legal
Scores evaluate(const nn::Model& model, const Dataset& data, std::int64_t batch_size = 64);

/// The share of games that is held out for testing, and for validation where something chooses.
inline constexpr double default_held_out_ratio = 0.02;

/// Trains with the recipe's settings, and evaluates on the validation and test games. The scores
/// of the first are named validation_loss, validation_recall and so on, and only they may choose:
/// beside test games alone, some are drawn from the training games if they are needed. `version`
/// is as in DataOptions.
FitResult train(Network& network, const Recipe& recipe, GameSplit games, Games validation = {},
                int version = data_version);
/// Trains on one batch of random numbers, which is made once: for timing.
FitResult train_on_fake_data(Network& network, const Recipe& recipe);

/// What a run has to do, as far as memory goes.
struct Workload {
  /// 0 stands for fake data.
  std::int64_t train_positions = 0;
  std::int64_t test_positions = 0;
  /// Played after training.
  std::int64_t games = 0;
};
/// The peak memory of a run, from a dry run.
std::int64_t peak_bytes(const Recipe& recipe, const Workload& workload, Device device = {});
/// The same run with its batch size open, for search_batch_size.
BatchJob batch_job(const Recipe& recipe, const Workload& workload);

}  // namespace reel::chess
