#include <istream>
#include <ostream>

#include "reel/chess/contest.h"
#include "reel/chess/plots.h"
#include "reel/core/fail.h"

#include "play/words.h"

namespace reel::chess {
namespace {

class RandomMover final : public Opponent {
 public:
  std::string name() const override { return "Random mover"; }
  void begin(RandomStream stream) override { random_ = RandomSequence(stream); }
  std::optional<Move> move(const Game& game) override {
    return game.legal_moves()[int(random_.below(game.legal_moves().size()))];
  }

 private:
  RandomSequence random_{RandomStream(0)};
};

class EngineOpponent final : public Opponent {
 public:
  EngineOpponent(const EngineOptions& options, const SearchLimits& limits)
      : engine_(options), limits_(limits) {}

  std::string name() const override { return engine_.name(); }
  void begin(RandomStream) override { engine_.new_game(); }
  std::optional<Move> move(const Game& game) override { return engine_.think(game, limits_).move; }

 private:
  Engine engine_;
  SearchLimits limits_;
};

class Human final : public Opponent {
 public:
  Human(std::istream& input, std::ostream& output) : input_(input), output_(output) {}

  std::string name() const override { return "Human"; }

  std::optional<Move> move(const Game& game) override {
    const Position& position = game.position();
    show(game, position.side_to_move());
    for (std::string line; output_ << "Your move: " << std::flush, std::getline(input_, line);) {
      const Words words = words_of(line);
      if (words.empty()) continue;
      if (lower_case(words[0]) == "resign" || lower_case(words[0]) == "quit") break;
      try {
        return position.parse_san(words.back());  // it may follow its number
      } catch (const Error&) {
        output_ << excerpt(line) << " names no one legal move. Type resign, or one of:";
        for (const Move move : game.legal_moves()) output_ << ' ' << position.san(move);
        output_ << '\n';
      }
    }
    return std::nullopt;
  }

  void end(const PlayedGame& played) override {
    const Game& game = played.game;
    if (played.resigned) {
      output_ << "You resign.\n";
      return;
    }
    show(game, opponent(played.color));
    constexpr std::array verdicts{"The network wins", "A draw", "You win"};
    output_ << verdicts.at(int(played.outcome())) << " by "
            << game.claimable_draw().value_or(to_string(game.ending())) << ".\n";
  }

 private:
  void show(const Game& game, Color own) {
    output_ << '\n' << diagram(game.position(), own) << '\n';
    if (game.plies() == 0 || game.position().side_to_move() != own) return;
    output_ << "The network played " << game.positions()[game.plies() - 1].san(game.moves().back())
            << ".\n";
  }

  std::istream& input_;
  std::ostream& output_;
};

}  // namespace

std::unique_ptr<Opponent> random_opponent() { return std::make_unique<RandomMover>(); }

std::unique_ptr<Opponent> engine_opponent(const EngineOptions& options,
                                          const SearchLimits& limits) {
  return std::make_unique<EngineOpponent>(options, limits);
}

std::unique_ptr<Opponent> human_opponent(std::istream& input, std::ostream& output) {
  return std::make_unique<Human>(input, output);
}

}  // namespace reel::chess
