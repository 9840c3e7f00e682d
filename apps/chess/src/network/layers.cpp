// The layers that know the shape of the board, as words for descriptions. What stands on it, and
// how pieces move or block, is all learned.
#include "reel/nn/layers.h"

#include <algorithm>
#include <cmath>

#include "reel/autograd/functional.h"
#include "reel/autograd/tape.h"
#include "reel/chess/network.h"
#include "reel/core/fail.h"
#include "reel/kernels/packed.h"
#include "reel/kernels/tensors.h"
#include "reel/nn/replayable.h"

#include "network/geometry.h"

namespace reel::chess {
namespace {

std::int64_t board_channels(const nn::Word& word) {
  const Shape& input = word.input();
  if (input.size() != 3 || input[1] != 8 || input[2] != 8) {
    fail("expected a board of shape [C, 8, 8], got {}", to_string(input));
  }
  return input[0];
}

// [N, C, 8, 8] as [N, 64, C], and back. Channels lie last in memory, so neither copies.
Var by_square(const Var& boards) {
  return reshape(permute(boards, {0, 2, 3, 1}), {boards.size(0), 64, boards.size(1)});
}
Var as_boards(const Var& squares) {
  return permute(reshape(squares, {squares.size(0), 8, 8, squares.size(2)}), {0, 3, 1, 2});
}

// While a description is planned, each layer holds its constants, and there may be thousands.
template <Tensor (*Make)()>
const Tensor& made_once() {
  static const Tensor table = Make();
  return table;
}

// Tells every square at once of what holds anywhere on the board, such as a check.
struct BoardMax {
  nn::Linear mix;

  BoardMax(const nn::Scope& scope, std::int64_t channels) : mix(scope, channels, channels) {}

  Var operator()(const Var& x) const {
    const Var mixed = mix(flatten(max_pool2d(x, 8)));
    return x + reshape(mixed, {x.size(0), x.size(1), 1, 1});
  }
};

// Each square says how likely it is to be open. For each of the 4096 pairs of squares, this is the
// log of the chance that all the squares between them are.
struct OpenPaths {
  // Nearly open at first, so that distant squares get a gradient.
  static constexpr double first_log_odds = 2;

  Parameter weight, bias;
  nn::Buffer between;

  OpenPaths(const nn::Scope& scope, std::int64_t channels)
      : weight(scope.parameter("weight", {1, channels}, nn::init::fan_in(channels))),
        bias(scope.parameter("bias", {1}, nn::init::constant(first_log_odds))),
        between(scope.constant(made_once<between_matrix>())) {}

  Var operator()(const Var& squares) const {
    return matmul(logsigmoid(flatten(linear(squares, weight, bias))), between.value());
  }
};

// Each square sends signals along its four lines, as far as they are open, and hears each line
// apart. One such layer shows a pin or a check, which a 3x3 window needs up to seven for.
struct Sight {
  OpenPaths open;
  nn::Linear send, receive;
  nn::Buffer lines;

  Sight(const nn::Scope& scope, std::int64_t channels, std::int64_t signals, std::int64_t kinds)
      : open(scope / "open", channels),
        send(scope / "send", channels, signals),
        receive(scope / "receive", kinds * signals, channels),
        lines(scope.constant(made_once<line_masks>().slice(1, 0, kinds))) {}

  Var operator()(const Var& x) const {
    const std::int64_t boards = x.size(0);
    const std::int64_t kinds = lines.value().size(1);
    const Var squares = by_square(x);
    const Var visible = reshape(sigmoid(open(squares)), {boards, 64, 1, 64}) * lines.value();
    const Var heard = matmul(reshape(visible, {boards, 64 * kinds, 64}), send(squares));
    return x + as_boards(receive(reshape(heard, {boards, 64, kinds * heard.size(2)})));
  }
};

// Shows its body every board with White to move, so that each rule is learned once.
struct Turned {
  nn::Layer body;
  nn::Buffer signs;  // [C, 1, 1]: -1 for the planes that tell White from Black

  Turned(nn::Word& word, std::int64_t planes)
      : body(word.body(word.input())), signs(word.scope().constant(signs_of(planes))) {
    if (word.output_of(body) != Shape{move_indices})
      fail("its layers must give {} outputs", move_indices);
  }

  static Tensor signs_of(std::int64_t planes) {
    std::vector<float> signs(planes, 1);
    std::fill_n(signs.begin(), plane_count(Planes::classic), -1);
    return Tensor::from(signs, {planes, 1, 1});
  }

  Var operator()(const Var& x) const {
    const std::int64_t boards = x.size(0);
    const Var is_black = slice(slice(slice(x, 1, 0, 1), 2, 0, 1), 3, 0, 1) < 0;
    const Var moves = body(where(is_black, flip(x, {2}) * signs.value(), x));
    const Var by_ranks = reshape(moves, {boards, 8, 8, 64});
    const Var back = flip(reshape(moves, {boards, 8, 8, 8, 8}), {1, 3});
    return flatten(where(is_black, reshape(back, by_ranks.shape()), by_ranks));
  }
};

// The square at one end scores each kind of move, and the scores are put among the 4096.
struct MoveScores {
  // Each end gives half: about 22 of the 1,792 moves that stay on the board are legal,
  static constexpr double first_log_odds = -4.4 / 2;
  // and no piece can make the others.
  static constexpr double log_odds_of_impossible = -30.0 / 2;

  Parameter weight, bias;
  nn::Buffer score_of_move, move_of_score;

  MoveScores(const nn::Scope& scope, std::int64_t channels, const MoveTables& tables)
      : weight(scope.parameter("weight", {move_kinds, channels}, nn::init::fan_in(channels))),
        bias(scope.parameter("bias", {move_kinds}, nn::init::constant(first_log_odds))),
        score_of_move(scope.constant(tables.score_of_move)),
        move_of_score(scope.constant(tables.move_of_score)) {}

  Var operator()(const Var& squares) const {
    const Var scores = flatten(linear(squares, weight, bias));
    return record(
        "movehead", gather_columns(scores.value(), score_of_move.value(), log_odds_of_impossible),
        {scores}, [index = move_of_score.value()](const Tensor& dy, std::span<const Gradient> in) {
          in[0].add(gather_columns(dy, index, 0));
        });
  }
};

// Logits add, so the start, the end and the way between can each rule a move out.
struct MoveHead {
  MoveScores from, to;
  OpenPaths open;
  double gain;  // sure answers need large logits, which the weights alone reach slowly

  MoveHead(const nn::Scope& scope, std::int64_t channels, double gain)
      : from(scope / "from", channels, move_tables(MoveEnd::from)),
        to(scope / "to", channels, move_tables(MoveEnd::to)),
        open(scope / "open", channels),
        gain(gain) {}

  Var operator()(const Var& x) const {
    const Var squares = by_square(gain == 1 ? x : x * gain);
    return from(squares) + to(squares) + open(squares);
  }
};

// A move's logit is the product of a query at its start and a key at its end, as in attention.
struct PlayHead {
  static constexpr std::int64_t value_width = 64;

  nn::Linear query, key, promotion_keys, of_square, hidden, value;

  PlayHead(const nn::Scope& scope, std::int64_t channels, std::int64_t width)
      : query(scope / "query", channels, width),
        key(scope / "key", channels, width),
        promotion_keys(scope / "promotion_keys", channels, 3 * width),
        of_square(scope / "of_square", channels, value_width),
        hidden(scope / "hidden", value_width, value_width),
        value(scope / "value", value_width, 1) {}

  Var operator()(const Var& x) const {
    const Var squares = by_square(x);
    const Var queries = query(squares);
    const Var promotions =
        reshape(promotion_keys(slice(squares, 1, 56, 64)), {x.size(0), 8 * 3, queries.size(2)});
    const Var keys = cat({key(squares), promotions}, 1) / std::sqrt(double(queries.size(2)));
    const Var pooled = mean(relu(of_square(squares)), {1});
    return cat({flatten(matmul(queries, transpose(keys, 1, 2))), value(relu(hidden(pooled)))}, 1);
  }
};

}  // namespace

nn::Vocabulary words() {
  nn::Vocabulary all;
  all["boardmax"] = [](nn::Word& word) {
    return nn::replayable(BoardMax(word.scope(), board_channels(word)));
  };
  all["movehead"] = [](nn::Word& word) {
    return nn::replayable(MoveHead(word.scope(), board_channels(word), word.number("gain", 1)));
  };
  all["playhead"] = [](nn::Word& word) {
    const std::int64_t width = word.integer("width", 32);
    if (width < 1 || width > 4096) fail("'width' must be from 1 to 4096, got {}", width);
    return nn::replayable(PlayHead(word.scope(), board_channels(word), width));
  };
  all["sight"] = [](nn::Word& word) {
    const std::int64_t signals = word.integer("signals", 16);
    if (signals < 1) fail("'signals' must be at least 1, got {}", signals);
    const std::int64_t kinds = line_kinds + (word.boolean("jumps", false) ? 1 : 0);
    return nn::replayable(Sight(word.scope(), board_channels(word), signals, kinds));
  };
  all["turned"] = [](nn::Word& word) {
    if (planes_of(word.input()) == Planes::mover) fail("these planes are the mover's already");
    return nn::replayable(Turned(word, word.input()[0]));
  };
  for (auto& [name, make] : nn::standard_words()) {
    if (all.emplace(name, std::move(make)).second) continue;
    fail("the layer type '{}' is registered twice; reel's chess has it already", name);
  }
  return all;
}

}  // namespace reel::chess
