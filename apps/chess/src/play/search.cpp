#include "reel/chess/search.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <utility>

#include "reel/core/fail.h"
#include "reel/core/stopwatch.h"

namespace reel::chess {
namespace {

constexpr float exploration = 1.2F;
constexpr float first_play_penalty =
    0.2F;  // an untried move counts as this much worse than its parent
constexpr int most_in_batch = 16;
constexpr std::size_t most_nodes = 8'000'000;

// From -1 to 1, and slower to saturate than the share of the points, so that a won game still has
// better and worse moves. It fades as the 50-move rule comes near.
float utility(float logit, int halfmove_clock) {
  return logit / (2 + std::abs(logit)) * (1 - float(halfmove_clock) / 200);
}

int centipawns_of(float utility) {
  const double bounded = std::clamp(double{utility}, -0.95, 0.95);
  return int(std::lround(centipawns_per_logit * 2 * bounded / (1 - std::abs(bounded))));
}

/// The position after `move`. Values are for the side that made it.
struct Node {
  enum class State : std::uint8_t { new_leaf, waiting, expanded, won, drawn, lost };

  Move move;
  State state = State::new_leaf;
  float prior = 0;
  double total = 0;
  std::int32_t visits = 0;
  std::int32_t first_child = 0;
  std::int16_t children = 0;
  std::int16_t under_way = 0;      // descents that wait for the network; each counts as a loss
  std::int16_t plies_to_mate = 0;  // after `move`, if it is won or lost

  bool is_proven() const { return state >= State::won; }
  float value() const {
    if (state == State::won) return 1;
    if (state == State::lost) return -1;
    return state == State::drawn ? 0 : float(total / visits);
  }
};
using State = Node::State;

class Tree {
 public:
  Tree(const Network& network, const Game& game, std::span<const Move> root_moves)
      : network_(network),
        root_moves_(root_moves),
        line_(game.positions().begin(), game.positions().end()) {
    nodes_.push_back({.move = game.plies() > 0 ? game.moves().back() : Move::between(0, 0)});
  }

  std::int64_t visits() const { return nodes_[0].visits; }
  bool can_grow() const { return !nodes_[0].is_proven() && nodes_.size() < most_nodes; }
  bool has_choice() const { return nodes_[0].children > 1; }

  /// Descends so many times, and judges the new leaves together.
  void grow(std::int64_t descents) {
    std::vector<Path> paths;
    std::vector<Situation> leaves;
    const std::size_t played = line_.size();
    for (bool is_blocked = false; descents-- > 0 && !is_blocked && can_grow();) {
      const Path path = descend();
      Node& leaf = nodes_[path.back()];
      if (leaf.state == State::new_leaf && path.size() > 1) settle_by_rules(leaf);
      is_blocked = leaf.state == State::waiting;
      if (leaf.is_proven()) {
        back_up(path, leaf.value());
      } else if (!is_blocked) {
        leaf.state = State::waiting;
        for (const std::int32_t node : path) ++nodes_[node].under_way;
        leaves.push_back({line_.back()});
        if (leaf.move.from != leaf.move.to) leaves.back().last_move = leaf.move;
        paths.push_back(path);
      }
      line_.erase(line_.begin() + played, line_.end());
    }
    if (leaves.empty()) return;
    const std::vector<Judgement> judgements = judge(network_, leaves);
    for (std::size_t i = 0; i < paths.size(); ++i) {
      for (const std::int32_t node : paths[i]) --nodes_[node].under_way;
      expand(paths[i].back(), leaves[i].position, judgements[i]);
      back_up(paths[i], -utility(judgements[i].value, leaves[i].position.halfmove_clock()));
    }
  }

  SearchResult result() const {
    SearchResult result{.nodes = visits()};
    const Node& best = best_child(nodes_[0]);
    result.centipawns =
        centipawns_of(best.visits > 0 || best.is_proven() ? best.value() : -nodes_[0].value());
    if (best.state == State::won) result.mate = best.plies_to_mate / 2 + 1;
    if (best.state == State::lost) result.mate = -(best.plies_to_mate + 1) / 2;
    for (const Node* node = nodes_.data(); node->children > 0;) {
      node = &best_child(*node);
      result.line.push_back(node->move);
    }
    return result;
  }

 private:
  using Path = std::vector<std::int32_t>;

  std::span<const Node> children_of(const Node& node) const {
    return std::span(nodes_).subspan(node.first_child, node.children);
  }

  /// Leaves the positions on the way in line_.
  Path descend() {
    Path path{0};
    while (nodes_[path.back()].state == State::expanded) {
      path.push_back(select(nodes_[path.back()]));
      line_.push_back(line_.back().after(nodes_[path.back()].move));
    }
    return path;
  }

  std::int32_t select(const Node& parent) const {
    const float urge = exploration * std::sqrt(float(parent.visits + parent.under_way));
    const float untried = -parent.value() - first_play_penalty;
    const auto appeal = [&](const Node& child) {
      if (child.state == State::lost) return -std::numeric_limits<float>::infinity();
      const auto tries = float(child.visits + child.under_way);
      const float value = child.visits == 0 ? untried : child.value();
      const float with_losses = value - (1 + value) * float(child.under_way) / (tries + 1);
      return with_losses + urge * child.prior / (1 + tries);
    };
    const std::span children = children_of(parent);
    return parent.first_child +
           std::int32_t(std::ranges::max_element(children, {}, appeal) - children.begin());
  }

  /// The quickest mate, else the most visited move, else the slowest loss.
  const Node& best_child(const Node& parent) const {
    return *std::ranges::max_element(children_of(parent), {}, [](const Node& child) {
      if (child.state == State::won) return std::pair(1, -double(child.plies_to_mate));
      if (child.state == State::lost) return std::pair(-1, double(child.plies_to_mate));
      return std::pair(0, child.visits + double{child.prior});
    });
  }

  /// For the last position of line_. A mate in one is seen here, without the network.
  void settle_by_rules(Node& leaf) const {
    const Position& position = line_.back();
    const MoveList moves = position.legal_moves();
    if (moves.empty() || repeats() || position.insufficient_material() ||
        position.halfmove_clock() >= 100) {
      leaf.state = moves.empty() && position.in_check() ? State::won : State::drawn;
    } else if (std::ranges::any_of(moves, [&](Move move) { return mates(position, move); })) {
      leaf.state = State::lost;
      leaf.plies_to_mate = 1;
    }
  }

  static bool mates(const Position& position, Move move) {
    const Position next = position.after(move);
    return next.in_check() && next.legal_moves().empty();
  }

  bool repeats() const {
    const std::span earlier = std::span(line_).last(
        std::min<std::size_t>(line_.back().halfmove_clock() + 1, line_.size()));
    return std::any_of(earlier.begin(), earlier.end() - 1,
                       [&](const Position& old) { return old.repeats(line_.back()); });
  }

  void expand(std::int32_t number, const Position& position, const Judgement& judged) {
    const auto first = std::int32_t(nodes_.size());
    for (int i = 0; i < judged.moves.size(); ++i) {
      const Move move = judged.moves[i];
      if (number == 0 && !root_moves_.empty() && std::ranges::count(root_moves_, move) == 0)
        continue;
      const bool wins =
          number == 0 && mates(position, move);  // below the root, settle_by_rules has looked
      nodes_.push_back({.move = move,
                        .state = wins ? State::won : State::new_leaf,
                        .prior = judged.probabilities[i]});
    }
    Node& node = nodes_[number];
    node.state = State::expanded;
    node.first_child = first;
    node.children = std::int16_t(nodes_.size() - first);
    prove(node);
  }

  /// `value` is for the side that moved into the path's last node.
  void back_up(const Path& path, float value) {
    bool is_proven = nodes_[path.back()].is_proven();
    for (std::size_t depth = path.size(); depth-- > 0; value = -value) {
      Node& node = nodes_[path[depth]];
      ++node.visits;
      node.total += value;
      if (is_proven && node.state == State::expanded) prove(node);
      is_proven = node.is_proven();
    }
  }

  /// A move loses if one reply wins, and wins if all replies lose.
  void prove(Node& node) const {
    const Node& reply = best_child(node);
    if (reply.state != State::won && reply.state != State::lost) return;
    node.state = reply.state == State::won ? State::lost : State::won;
    node.plies_to_mate = std::int16_t(reply.plies_to_mate + 1);
  }

  const Network& network_;
  std::span<const Move> root_moves_;
  std::vector<Position> line_;  // the game's, and then those of a descent
  std::vector<Node> nodes_;     // the root is first, and a node's children lie together
};

}  // namespace

SearchResult search(const Network& network, const Game& game, const SearchLimits& limits,
                    const SearchOptions& options) {
  if (game.legal_moves().empty())
    fail("search: there is no legal move in {}", game.position().fen());
  for (const Move move : options.moves) {
    if (!game.legal_moves().contains(move)) fail("search: the move {} is illegal", move.uci());
  }
  const Stopwatch watch;
  const std::int64_t most = std::min<std::int64_t>(limits.nodes.value_or(1 << 30), 1 << 30);
  Tree tree(network, game, options.moves);
  for (double before = 0;;) {
    // A batch is blind to its own results, which costs most while the tree is small.
    tree.grow(std::clamp<std::int64_t>(std::min(2 + tree.visits() / 8, most - tree.visits()), 1,
                                       most_in_batch));
    SearchResult result = tree.result();
    result.seconds = watch.seconds();
    const double batch_seconds = result.seconds - std::exchange(before, result.seconds);
    const bool is_due =
        limits.seconds && (result.seconds + batch_seconds > *limits.seconds || !tree.has_choice());
    if (is_due || !tree.can_grow() || tree.visits() >= most ||
        (options.should_stop && options.should_stop(result))) {
      return result;
    }
  }
}

}  // namespace reel::chess
