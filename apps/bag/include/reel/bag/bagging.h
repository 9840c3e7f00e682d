// Bootstrap aggregating: many models, each trained on its own draw of the rows, side by side on
// threads, ranks and CUDA streams.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "reel/bag/ensemble.h"
#include "reel/distributed/ranks.h"
#include "reel/train/recipe.h"

namespace reel {

/// How a member is made and trained. Several threads call its functions at once.
struct Learner {
  ModelMaker model;
  std::function<nn::Optimizer(const nn::Model&)> optimizer;
  Loss loss;
  /// A member's seed comes from this seed and its number. The time limit, `interrupted` and
  /// `show_progress` are those of the whole ensemble. Of the checkpoint, only `every` is used, and
  /// the observer is not.
  FitOptions fit;
  /// For the files. Without class names, targets that are classes are named by their numbers.
  ModelInfo info;
  /// Rows on which all members are evaluated, in place of those that each did not draw.
  std::shared_ptr<const Dataset> validation = {};
  /// As in DataOptions.
  int version = data_version;
  /// Whether the first weights were trained on these rows, so that none is out of bag.
  bool knows_rows = false;
  /// If set, it is called before a member trains, with the rows that the member has drawn.
  std::function<void(nn::Model&, const std::vector<std::int64_t>& rows)> prepare = {};
};

/// Members that are made and trained as make_model and train would.
Learner learner_for(const Recipe& recipe, const TrainingData& data,
                    const nn::Vocabulary& words = nn::standard_words());

/// What runs the members of one process.
enum class BaggingBackend : std::uint8_t { threads, openmp };

/// The size of an ensemble, its files, and what trains it.
struct BaggingOptions {
  std::int64_t members = 4;
  /// The rows that a member draws, with replacement; 0 means as many as there are. Copies and
  /// groups are drawn whole; see groups_of.
  std::int64_t bag_size = 0;
  Voting voting = Voting::soft;
  /// After each epoch a member is evaluated on up to so many rows that it did not draw, unless
  /// FitOptions::evaluate is set. Early stopping and the plateau schedule watch these scores;
  /// the rows then come from one half of those left out, and out-of-bag scores from the other.
  std::int64_t validation_rows = 1000;

  /// Where rank 0 saves each member as soon as it is finished. Empty means nowhere.
  std::filesystem::path folder;
  /// Members that are there already are taken over, or else replaced once the new ensemble is
  /// whole. With neither, it is an error.
  bool resume = false;
  bool overwrite = false;
  /// With false, the folder gets no new files.
  bool save_members = true;
  /// What saved members must share with new ones, beyond what bag can see for itself.
  std::map<std::string, std::string> settings;

  // The rest changes speed and memory, never a member on one type of processor.

  Device device = {};
  BaggingBackend backend = BaggingBackend::threads;
  /// The most members that a process trains at once. With 0, the context's threads and memory
  /// decide; a GPU gets from 2 to 32, each with a stream of its own.
  int at_once = 0;
  /// All of these must make the same call.
  Ranks ranks;
};

/// Of a member or an ensemble, on rows that it was not trained on.
struct BaggingScores {
  PredictionScores test;
  /// On the training rows, each answered only by members that did not draw it.
  PredictionScores out_of_bag;
};

/// How one member was trained, and how good it is.
struct MemberReport {
  /// From 0. With the seed, it decides the bag, the first weights and the order of the rows.
  std::int64_t number = 0;
  /// Where it was trained; -1 if it was taken over from the folder.
  int rank = 0;
  /// False if it met the time limit or stop_after_epochs. It then votes, but is not saved.
  bool finished = true;
  /// At each evaluation: "epoch", "train_loss", and "validation_loss" and "validation_accuracy" if
  /// they were measured.
  std::vector<Scores> history;
  BaggingScores scores;
  /// Of the ensemble that ends with this member.
  BaggingScores ensemble_scores;
};

/// What bag() made and measured.
struct BaggingResult {
  /// On the CPU, in evaluation mode.
  Ensemble ensemble;
  /// In the same order. Fewer than were asked for only after the time limit.
  std::vector<MemberReport> members;
  BaggingScores scores;
  /// Their values are undefined if there are no such rows.
  Predictions test, out_of_bag;
  double seconds = 0;
};

/// Trains an ensemble with the context's threads and within its memory limit. `test` may be null.
/// Only rank 0 gets the result; that of the others is empty. To be interrupted is an Error, and no
/// Error costs a member that has been finished, if there is a folder.
BaggingResult bag(const Learner& learner, const Dataset& train, const Dataset* test,
                  BaggingOptions options = {});

/// The `bag_size` row numbers, below `rows`, on which that member is trained. Where rows form
/// groups, these numbers are of groups, and are taken until the bag is full.
std::vector<std::int64_t> bootstrap_sample(std::int64_t rows, std::int64_t bag_size,
                                           std::uint64_t seed, std::int64_t member);

/// A row for each member, with its scores and those of the ensemble that ends with it.
std::string members_csv(const BaggingResult& result);
/// A row for each evaluation of each member.
std::string history_csv(const BaggingResult& result);

/// Draws each member's validation accuracy, or for regression its loss, against the epoch.
void plot_validation(const std::filesystem::path& png, const BaggingResult& result);
/// Draws the ensemble's accuracy, or for regression its RMSE, against the number of its members.
void plot_ensemble_size(const std::filesystem::path& png, const BaggingResult& result);

}  // namespace reel
