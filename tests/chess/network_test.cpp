#include <cmath>
#include <cstdlib>
#include <numeric>
#include <set>

#include <gmock/gmock.h>

#include "reel/reel.h"

#include "support/errors.h"
#include "support/temp_folder.h"

namespace reel::chess {
namespace {

using testing::fails_with;
using ::testing::HasSubstr;

constexpr int e2e4 = 64 * 12 + 28;
constexpr int e2e5 = 64 * 12 + 36;

// A network that gives the same logits in every position: -100, but for those named.
Network fixed_network(const std::map<int, float>& named) {
  std::vector<float> logits(move_indices, -100);
  for (const auto& [move, logit] : named) logits[move] = logit;
  auto layer = [row = Tensor::from(logits)](const Var& x) {
    return Var(row.expand({x.size(0), move_indices}));
  };
  return {nn::Model([&](const nn::Scope&) { return layer; }), "", Planes::classic};
}

std::string fen_of(const std::vector<float>& planes) {
  std::string fen;
  for (int rank = 7; rank >= 0; --rank) {
    int gap = 0;
    for (Square square = 8 * rank; square < 8 * rank + 8; ++square) {
      int piece = 0;
      while (piece < 6 && planes[64 * (piece + 1) + square] == 0) ++piece;
      if (piece == 6) {
        ++gap;
        continue;
      }
      if (gap > 0) fen += std::to_string(std::exchange(gap, 0));
      fen += (planes[64 * (piece + 1) + square] > 0 ? "PNBRQK" : "pnbrqk")[piece];
    }
    fen += (gap > 0 ? std::to_string(gap) : "") + (rank > 0 ? "/" : "");
  }
  return fen + (planes[0] > 0 ? " w - -" : " b - -");
}

// A network that reads the board back from the classic planes and marks the legal moves. Those
// planes show no castling rights or en passant, so it leaves such moves out.
Network oracle() {
  auto layer = [](const Var& x) {
    const Tensor logits = full({x.size(0), move_indices}, -100);
    for (std::int64_t row = 0; row < x.size(0); ++row) {
      const Position position = Position::from_fen(fen_of(x.value().select(0, row).to_vector()));
      for (const Move move : position.legal_moves()) {
        logits.data<float>()[row * move_indices + move.index()] = 100;
      }
    }
    return Var(logits);
  };
  return {nn::Model([&](const nn::Scope&) { return layer; }), "", Planes::classic};
}

TEST(ChessModels, TheClassicOnesHaveTheirSizes) {
  const auto parameters = [](std::string_view name) {
    const Recipe recipe = recipe_for(name);
    return make_network(recipe.description, planes_of(recipe.input),
                        {.device = Device::cpu().dry_run()})
        .model.parameter_count();
  };
  EXPECT_EQ(parameters("chess-mlp"), 18'620'416);
  EXPECT_EQ(parameters("chess-conv"), 13'631'360);
  EXPECT_EQ(recipe_for("movehead sigmoid").loss, "bce");
  EXPECT_EQ(recipe_for("movehead softmax").loss, "cross-entropy");
  EXPECT_THAT([] { recipe_for("chess-nett"); }, fails_with("chess-nett", "chess-conv"));
  EXPECT_THAT([] { make_network("flatten linear(10)", Planes::full); }, fails_with("4096", "[10]"));
  EXPECT_THAT([] { make_network("maxpool(2) movehead", Planes::full); },
              fails_with("movehead", "[21, 4, 4]"));
}

// A move's displacement, worked out apart from the tables that the layers use.
struct Displacement {
  explicit Displacement(int move)
      : from(move / 64), to(move % 64), files(to % 8 - from % 8), ranks(to / 8 - from / 8) {}

  bool is_line() const {
    return from != to && (files * ranks == 0 || std::abs(files) == std::abs(ranks));
  }
  bool is_possible() const { return is_line() || std::abs(files * ranks) == 2; }
  bool passes(int square) const {
    const int length = std::max(std::abs(files), std::abs(ranks));
    for (int step = 1; is_line() && step < length; ++step) {
      if (from + step * (to - from) / length == square) return true;
    }
    return false;
  }

  int from, to, files, ranks;
};

// The layer's output for one board, with all its weights zero but `weights`.
std::vector<float> output_of(const std::string& word, const Tensor& board,
                             const std::map<std::string, Tensor>& weights) {
  const nn::Model model = nn::build_model({word, {board.size(1), 8, 8}}, {}, words());
  for (const auto& [name, tensor] : model.state_dict()) fill(tensor, 0);
  for (const auto& [name, value] : weights) copy(model.state_dict().at("0." + name), value);
  return model(board).value().to_vector();
}

TEST(ChessWords, EachEndOfAQueenOrKnightMoveGivesItAScoreOfItsOwn) {
  std::vector<float> counting(64);
  std::iota(counting.begin(), counting.end(), 0.0F);
  const Tensor numbers = Tensor::from(counting);
  for (const std::string end : {"from", "to"}) {
    const std::vector<float> out = output_of(
        "movehead", numbers.view({1, 1, 8, 8}),
        {{end + ".weight", full({}, 64)}, {end + ".bias", numbers}, {"open.bias", full({}, 200)}});
    std::map<int, std::set<std::pair<int, int>>> displacements_of_kind;
    for (int index = 0; index < move_indices; ++index) {
      const Displacement move(index);
      if (move.is_possible()) {
        ASSERT_EQ(int(out[index]) / 64, end == "from" ? move.from : move.to);
        displacements_of_kind[int(out[index]) % 64].emplace(move.files, move.ranks);
      } else {
        ASSERT_EQ(out[index], -30) << index;
      }
    }
    EXPECT_EQ(displacements_of_kind.size(), 64);
    for (const auto& [kind, displacements] : displacements_of_kind) {
      EXPECT_EQ(displacements.size(), 1) << kind;
    }
  }
}

constexpr int d4 = 27;

TEST(ChessWords, AClosedSquareLowersTheMovesThatPassIt) {
  const Tensor board = full({1, 1, 8, 8}, 200);
  board.data<float>()[d4] = -200;
  const std::vector<float> out = output_of("movehead", board, {{"open.weight", ones({})}});
  for (int index = 0; index < move_indices; ++index) {
    const Displacement move(index);
    if (!move.is_possible()) continue;
    ASSERT_EQ(out[index], move.passes(d4) ? -200 : 0) << index;
  }
}

TEST(ChessWords, SightCarriesASignalAlongEachLineUpToAClosedSquare) {
  constexpr int b2 = 9;
  const Tensor board = zeros({1, 2, 8, 8});  // what is open, and the signal
  fill(board.select(1, 0), 200);
  board.data<float>()[d4] = -200;
  board.data<float>()[64 + b2] = 2;
  const std::vector<float> out =
      output_of("sight(1)", board,
                {{"open.weight", Tensor::from<float>({1, 0})},
                 {"send.weight", Tensor::from<float>({0, 1})},
                 {"receive.weight", Tensor::from<float>({0, 0, 0, 0, 1, 2, 3, 4}, {2, 4})}});
  for (int square = 0; square < 64; ++square) {
    const Displacement ray(64 * b2 + square);
    int line = ray.files == ray.ranks ? 2 : 4;
    if (ray.files == 0) line = 1;
    if (ray.ranks == 0) line = 3;
    const int heard = ray.is_line() && !ray.passes(d4) ? line : 0;
    EXPECT_EQ(out[64 + square], square == b2 ? 2 : heard) << square;
  }
}

TEST(ChessWords, BoardMaxAddsAMapOfTheMaximum) {
  nn::Model model = nn::build_model({"boardmax", {2, 8, 8}}, {}, words());
  model.load_state_dict({{"0.weight", Tensor::from<float>({0, 10, 0, 0}, {2, 2})},
                         {"0.bias", Tensor::from<float>({0, 1})}});
  std::vector<float> x(128, 0);
  x[64 + 9] = 3;
  std::vector<float> expected(64, 30);
  expected.resize(128, 1);
  expected[64 + 9] = 4;
  EXPECT_EQ(model(Tensor::from(x, {1, 2, 8, 8})).value().to_vector(), expected);
}

TEST(ChessWords, TurnedGivesBlackTheMovesOfWhiteOnTheMirroredBoard) {
  const Position white = Position::from_fen("r3k3/1P6/8/3pP3/8/2n5/8/4K2R w Kq d6");
  const Position black = Position::from_fen("4k2r/8/2N5/8/3Pp3/8/1p6/R3K3 b Qk d3");
  for (const Planes planes : {Planes::classic, Planes::full}) {
    Network turned = make_network("turned[conv(3, padding=1) movehead]", planes);
    const std::vector<float> of_white = move_probabilities(turned, white);
    const std::vector<float> of_black = move_probabilities(turned, black);
    for (int move = 0; move < move_indices; ++move)
      ASSERT_EQ(of_white[move], of_black[move ^ (64 * 56 + 56)]) << move;
  }
  EXPECT_THAT([] { make_network("turned[relu] movehead", Planes::full); },
              fails_with("4096 outputs"));
}

TEST(ChessWords, SightHearsAKnightsJumpAwayIfAsked) {
  std::vector<float> board(64);
  board[0] = 1;
  const std::vector<float> out =
      output_of("sight(1, jumps=true)", Tensor::from(board, {1, 1, 8, 8}),
                {{"send.weight", full({}, 2)},
                 {"receive.weight", Tensor::from(std::vector<float>{0, 0, 0, 0, 1})}});
  board[10] = board[17] = 1;  // c2 and b3
  EXPECT_EQ(out, board);
}

TEST(ChessWords, GradientsMatchFiniteDifferences) {
  const nn::Model model =
      nn::build_model({"turned[sight(2, jumps=true) boardmax movehead(gain=2)]", {7, 8, 8}},
                      {.dtype = DType::float64}, words());
  const TensorOptions doubles{DType::float64};
  const Tensor x = normal({4, 7, 8, 8}, 0, 1, RandomStream(1), doubles);
  const Tensor weights = normal({4, move_indices}, 0, 1, RandomStream(2), doubles);
  const auto loss = [&] { return sum(model(x) * weights); };
  Tape tape;
  tape.backward(loss());

  const NoGrad no_grad;
  for (const Parameter& parameter : model.parameters()) {
    double& first = *parameter.edit().data<double>();
    first += 1e-5;
    const auto above = loss().item<double>();
    first -= 2e-5;
    const auto below = loss().item<double>();
    first += 1e-5;
    EXPECT_NEAR(parameter.grad().to_vector<double>()[0], (above - below) / 2e-5, 1e-4);
  }
}

TEST(ChessLoss, AddsTheCrossEntropyOfTheNormalisedOutputs) {
  const Tensor logits = Tensor::from<float>({0, 0, std::log(3.0F)}, {1, 3});  // 0.5, 0.5, 0.75
  const Tensor target = Tensor::from<float>({1, 0, 1}, {1, 3});
  const double bce = -(2 * std::log(0.5) + std::log(0.75)) / 3;
  const double cross_entropy = -(std::log(0.5 / 1.75) + std::log(0.75 / 1.75)) / 2;
  EXPECT_NEAR(legal_move_loss("bce+cross-entropy")(logits, target).item(),
              bce + 0.02 * (cross_entropy - std::log(2.0)), 1e-6);
}

TEST(ChessEvaluation, MatchesCountsMadeByHand) {
  const Position start = Position::start();
  Games games;
  games.add({{start.pack(), start.pack(), start.after(start.parse_san("e4")).pack()}});
  const Network network = fixed_network({{e2e4, 100}, {e2e5, 50}});
  const Scores scores = evaluate(network.model, LegalMoveDataset(games, Planes::classic), 2);

  // Each position has 20 legal moves, and e2e4 is one of them in two.
  EXPECT_NEAR(scores.at("test_loss"), (58 * 100 + 100 + 3 * 50) / (3.0 * 4096), 1e-6);
  EXPECT_DOUBLE_EQ(scores.at("precision"), 2.0 / 6);
  EXPECT_DOUBLE_EQ(scores.at("recall"), 2.0 / 60);
  EXPECT_DOUBLE_EQ(scores.at("legal_top_move"), 2.0 / 3);
  EXPECT_EQ(scores.at("test_accuracy"), 0);
  EXPECT_EQ(evaluate(oracle().model, LegalMoveDataset(games, Planes::classic)).at("test_accuracy"),
            1);
}

TEST(ChessPlay, AnIllegalMoveForfeitsAndIsNotCounted) {
  Network network = fixed_network({{e2e4, 0}});
  const Match match = play(network, {.games = 2});
  EXPECT_EQ(match.games[0].game.plies(), 2);  // e4, a reply, and e2e4 again
  EXPECT_EQ(match.games[1].game.plies(), 1);
  EXPECT_EQ(match.count(Outcome::forfeit), 2);
  EXPECT_EQ(match.mean_plies(), 1.5);
  EXPECT_EQ(match.finished_share(), 0);
  EXPECT_THAT(match.pgn(), HasSubstr("{ White forfeits with the illegal move e2e4 } 0-1"));
  EXPECT_THAT(match.pgn(), HasSubstr("{ Black forfeits with the illegal move e2e4 } 1-0"));
}

TEST(ChessPlay, MovesAreSampledInProportionToTheSigmoids) {
  Network network = fixed_network({{e2e4, 0}, {e2e5, 100}});  // 0.5 against 1
  const auto share_of_e4 = [&](bool greedy) {
    const Match match = play(network, {.games = 3000, .greedy = greedy});
    const auto legal = [](const PlayedGame& played) { return played.game.plies() == 2; };
    return double(std::ranges::count_if(match.games, legal)) / 1500;
  };
  EXPECT_NEAR(share_of_e4(false), 1.0 / 3, 0.04);
  EXPECT_EQ(share_of_e4(true), 0);
}

TEST(ChessPlay, APerfectNetworkFinishesGamesThatOurReaderReads) {
  Network network = oracle();
  const Match match = play(network, {.games = 6, .seed = 3});
  EXPECT_EQ(match.finished_share(), 1);
  for (const PlayedGame& played : match.games) EXPECT_TRUE(played.game.over());

  const testing::TempFolder folder;
  const PgnContents read = read_pgn(folder.write("games.pgn", match.pgn()));
  EXPECT_EQ(read.games.game_count(), 6);
  EXPECT_DOUBLE_EQ(double(read.games.position_count()), 6 * match.mean_plies());

  // A game does not depend on those that are played beside it.
  EXPECT_THAT(match.pgn(), ::testing::StartsWith(play(network, {.games = 2, .seed = 3}).pgn()));
}

TEST(ChessPlay, CheckmateIsAWinOrALossByColour) {
  const Game mated(Position::from_fen("R5k1/5ppp/8/8/8/8/8/4K3 b - -"));
  EXPECT_EQ((PlayedGame{mated, Color::white}.outcome()), Outcome::win);
  EXPECT_EQ((PlayedGame{mated, Color::black}.outcome()), Outcome::loss);
}

TEST(ChessPictures, TextSortsTheMovesByTheRules) {
  Network network = fixed_network({{e2e4, 100}, {e2e5, 100}});
  const std::string text =
      board_text(Position::start(), move_probabilities(network, Position::start()));
  EXPECT_THAT(text, HasSubstr("8  r n b q k b n r\n"));
  EXPECT_THAT(text, HasSubstr("legal 50.00% of the time"));
  EXPECT_THAT(text, HasSubstr("found: 1\n  e2e4  1.00"));
  EXPECT_THAT(text, HasSubstr("missed: 19"));
  EXPECT_THAT(text, HasSubstr("e2e5  1.00"));
}

TEST(ChessMemory, TheDryRunTellsTheRealPeak) {
  Recipe recipe = recipe_for("conv(8, padding=1) batchnorm relu boardmax movehead");
  recipe.fit.batch_size = 16;
  const Games games = random_positions(100, 0);
  for (const Workload workload : {Workload{33, 100, 0}, Workload{40, 5, 200}}) {
    Context context;
    const std::int64_t predicted = peak_bytes(recipe, workload);
    EXPECT_EQ(context.memory().peak, 0);

    Network network = make_network(recipe.description, Planes::full);
    train(network, recipe,
          {games.first_positions(workload.train_positions),
           games.first_positions(workload.test_positions)});
    if (workload.games > 0) play(network, {.games = workload.games});
    EXPECT_EQ(predicted, context.memory().peak);
  }
}

}  // namespace
}  // namespace reel::chess
