// What an earlier reel has stored is still of use, and what a later one stores is refused by name.
#include "reel/chess/network.h"
#include "reel/chess/pgn.h"
#include "reel/train/file_record.h"

#include "formats/sample_copy.h"

namespace reel {
namespace {

namespace fs = std::filesystem;
using samples::path_of;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using testing::fails_with;
using ::testing::Pointwise;
using Samples = testing::SampleCopy;
using Newer = testing::SampleCopy;

auto are_near(const std::vector<double>& expected) { return Pointwise(DoubleNear(1e-3), expected); }

// The probabilities of daisy, iris and rose for a row that needs all of the preprocessing.
// NumPy computed the expected ones from the files.
std::vector<double> answer_of(const Ensemble& ensemble) {
  const testing::TempFolder folder;
  const ModelInfo& info = ensemble.info;
  const NewData data = open_new_data(folder.write("new.csv", "soil,width,length\nclay,,3.5\n"),
                                     info.description.input, info.preprocessing, info.class_names);
  return predict(ensemble, *data.rows).values.to_vector<double>();
}

void expect_near(const nn::Model& model, const nn::Model& expected) {
  for (const auto& [name, tensor] : expected.state_dict()) {
    EXPECT_THAT(model.state_dict().at(name).to_vector<double>(),
                are_near(tensor.to_vector<double>()))
        << name;
  }
}

TEST_F(Samples, GamesHoldTheirPositions) {
  const auto games = chess::Games::load(path_of("games-v1.bin"));

  ASSERT_EQ(games.game_count(), 3);
  EXPECT_TRUE(games.game(1).empty());
  EXPECT_EQ(games.position(4).fen(),
            "rnbqkb1r/ppp1pppp/5n2/3pP3/8/8/PPPP1PPP/RNBQKBNR w KQkq d6 0 3");
  EXPECT_EQ(games.position(13).fen(), "N6k/8/8/8/8/8/8/K7 b - - 0 60");
  EXPECT_FALSE(games.ply(4).has_move());

  const auto with_moves = chess::Games::load(path_of("games-v2.bin"));
  EXPECT_EQ(with_moves, chess::read_pgn(path_of("games.pgn")).games);
  for (int game = 0; game < 3; ++game)
    EXPECT_TRUE(std::ranges::equal(games.game(game), with_moves.game(game)));
  EXPECT_EQ(with_moves.ply(12).move.uci(), "a7a8n");
  EXPECT_EQ(with_moves.ply(12).result, chess::Ply::Result::draw);
}

TEST_F(Samples, AModelPredicts) {
  const SavedModel saved = load_model(path_of("model-v1.safetensors"));
  EXPECT_THAT(saved.info.class_names, ElementsAre("daisy", "iris", "rose, wild"));
  EXPECT_EQ(saved.model.parameter_count(), 47);
  EXPECT_THAT(answer_of(load_ensemble(path_of("model-v1.safetensors"))),
              are_near({0.33206, 0.50048, 0.16746}));
}

TEST_F(Samples, AModelOfVersionTwoKnowsItsRangeAndItsRows) {
  const std::optional<ModelInfo> info = load_model_info(path_of("model-v2.safetensors"));
  EXPECT_THAT(answer_of(load_ensemble(path_of("model-v2.safetensors"))),
              are_near({0.33206, 0.50048, 0.16746}));
  const TrainingData data = open_data(path_of("flowers.csv"), {.seed = 9, .init = schema_of(info)});
  EXPECT_EQ(data.test->fingerprint(), samples::flowers().test->fingerprint());
  const NewData far = open_new_data(folder.write("far.csv", "soil,width,length\nclay,1,350\n"),
                                    data.input, schema_of(info).preprocessing, data.class_names);
  EXPECT_THAT(far.report.warnings, ::testing::Contains(::testing::HasSubstr("clamped")));
}

TEST_F(Samples, AChessModelScoresMoves) {
  chess::Network network = chess::load_network(path_of("chess-model-v1.safetensors"));
  EXPECT_EQ(network.planes, chess::Planes::classic);
  const chess::Position start = chess::Position::start();
  const std::vector<float> scores = chess::move_probabilities(network, start);
  EXPECT_NEAR(scores.at(start.parse_san("e4").index()), 0.0102856, 1e-5);
  EXPECT_NEAR(scores.at(start.parse_san("Nf3").index()), 0.0113992, 1e-5);
}

TEST_F(Samples, ACheckpointResumesToTheModel) {
  const samples::Trained run = samples::train_flowers(
      samples::flowers(), copy_of("checkpoint-v1.safetensors", "checkpoint"));
  EXPECT_EQ(run.result.resumed_steps, 9);
  EXPECT_EQ(run.result.samples_seen, 72);
  EXPECT_EQ(run.observer.series("test_loss").size(), 6);
  expect_near(run.model, load_model(path_of("model-v1.safetensors")).model);
}

TEST_F(Samples, AnEnsembleVotes) {
  Ensemble ensemble = load_ensemble(path_of("ensemble-v1.safetensors"));
  EXPECT_EQ(ensemble.members.size(), 2);
  EXPECT_THAT(answer_of(ensemble), are_near({0, 1, 0}));
  ensemble.voting = Voting::soft;
  EXPECT_THAT(answer_of(ensemble), are_near({0.03036, 0.96021, 0.00943}));
}

TEST_F(Samples, AMemberIsTakenOver) {
  copy_of("member-v1.safetensors", "members/000.safetensors");
  const BaggingResult result = samples::bag_flowers(folder / "members", 2);
  EXPECT_EQ(result.members.at(0).rank, -1);
  EXPECT_EQ(result.members.at(0).history.size(), 6);
  EXPECT_EQ(result.members.at(1).rank, 0);
  expect_near(result.ensemble.members.at(0),
              load_ensemble(path_of("ensemble-v1.safetensors")).members.at(0));
}

TEST_F(Samples, ASweepContinues) {
  for (const std::string sample : {"journal-v1", "journal-v2"}) {
    copy_of(sample, sample + "/journal");
    std::vector<double> calls;
    const SweepResult result = samples::sweep_parabola(folder / sample, {0, 0.5, 3}, calls);
    EXPECT_THAT(calls, ElementsAre(3));
    ASSERT_EQ(result.rows.size(), 3);
    EXPECT_EQ(result.rows[0].metrics.at("loss"), 1);
    EXPECT_EQ(result.rows[1].metrics.at("loss"), 2.25);
    EXPECT_EQ(result.rows[2].reason, "x is 0");
  }
}

auto is_refused_as_newer(const fs::path& file) {
  return fails_with(file.string(), "format version 3, which is newer than this reel's");
}

TEST_F(Samples, ARecordTellsReelsFilesFromEditedOnes) {
  const fs::path run = copy_of("record-v1", "run");
  EXPECT_TRUE(results::Provenance(run).is_reels("metrics.csv"));
  folder.write("run/metrics.csv", folder.read("run/metrics.csv") + "3,1,0.1,0.5\n");
  EXPECT_FALSE(results::Provenance(run).is_reels("metrics.csv"));
}

TEST_F(Newer, GamesAreRefused) {
  copy_of("games-v1.bin", "games");
  const fs::path file = folder.write("games", folder.read("games").replace(12, 1, "\3"));
  EXPECT_THAT([&] { chess::Games::load(file); }, is_refused_as_newer(file));
}

TEST_F(Newer, ModelsAreRefused) {
  fs::path file = changed("model-v1.safetensors", "reel_format_version", "3");
  EXPECT_THAT([&] { load_model(file); }, is_refused_as_newer(file));
  EXPECT_THAT([&] { load_ensemble(file); }, is_refused_as_newer(file));
  file = changed("chess-model-v1.safetensors", "reel_format_version", "3");
  EXPECT_THAT([&] { chess::load_network(file); }, is_refused_as_newer(file));
}

TEST_F(Newer, CheckpointsAreRefused) {
  const fs::path file = changed("checkpoint-v1.safetensors", "reel_checkpoint_version", "3");
  EXPECT_THAT(resuming(file), is_refused_as_newer(file));
  changed("checkpoint-v1.safetensors", "history", R"({"version":3})");
  EXPECT_THAT(resuming(file), is_refused_as_newer(file));
}

TEST_F(Newer, EnsemblesAreRefused) {
  for (const char* key : {"reel_ensemble_version", "reel_format_version"}) {
    const fs::path file = changed("ensemble-v1.safetensors", key, "3");
    EXPECT_THAT([&] { load_ensemble(file); }, is_refused_as_newer(file));
  }
}

TEST_F(Newer, MembersAreRefused) {
  const fs::path file = copy_of("member-v1.safetensors", "members/000.safetensors");
  for (const char* key : {"reel_member_version", "reel_format_version"}) {
    fs::rename(changed("member-v1.safetensors", key, "3"), file);
    EXPECT_THAT([&] { samples::bag_flowers(folder / "members", 1); }, is_refused_as_newer(file));
  }
}

TEST_F(Newer, SweepsAreRefused) {
  const char* newer = "format version 3, which is newer than this reel's 2";
  EXPECT_THAT(sweeping_with(1, "\"version\":1", "\"version\":3"), fails_with("000001.json", newer));
  EXPECT_THAT(sweeping_with(3, "\"finish\"", R"("pause","version":3)"),
              fails_with("000003.json", newer));
}

}  // namespace
}  // namespace reel
