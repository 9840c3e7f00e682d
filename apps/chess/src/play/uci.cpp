// One thread reads commands. The caller's thread carries them out, and looks at the later ones
// between the batches of a search.
#include "reel/chess/uci.h"

#include <cmath>
#include <condition_variable>
#include <deque>
#include <istream>
#include <mutex>
#include <ostream>
#include <thread>

#include "reel/chess/search.h"
#include "reel/core/fail.h"
#include "reel/core/parse_number.h"
#include "reel/core/stopwatch.h"
#include "reel/nn/inference.h"

#include "play/words.h"

namespace reel::chess {
namespace {

constexpr double lag_seconds = 0.03;  // that the way to the GUI's clock may take

/// As the protocol asks, unknown words before a command are passed over. Empty without one.
Words command_in(const std::string& line) {
  static const Words known{"uci",      "debug", "isready", "setoption", "register", "ucinewgame",
                           "position", "go",    "stop",    "ponderhit", "quit"};
  const Words words = words_of(line);
  return {std::ranges::find_first_of(words, known), words.end()};
}

class Inbox {
 public:
  /// Returns after "quit", or at the end of the input, which leaves an empty command.
  void read(std::istream& input) {
    for (std::string line; std::getline(input, line);) {
      if (words_of(line).empty()) continue;
      Words command = command_in(line);
      if (command.empty()) command = {"unknown", line};
      put(command);
      if (command[0] == "quit") return;
    }
    put({});
  }

  Words take() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !commands_.empty(); });
    Words command = std::move(commands_.front());
    commands_.pop_front();
    return command;
  }

  /// For a running search: takes the first command that is meant for it. One that ends it, "quit",
  /// the next "go" or the end of the input, stays and is only named.
  std::string take_urgent() {
    const std::scoped_lock lock(mutex_);
    for (auto command = commands_.begin(); command != commands_.end(); ++command) {
      std::string name = command->empty() ? "end" : command->front();
      if (name == "end" || name == "go" || name == "quit") return name;
      if (name != "isready" && name != "stop" && name != "ponderhit") continue;
      commands_.erase(command);
      return name;
    }
    return {};
  }

 private:
  void put(Words command) {
    const std::scoped_lock lock(mutex_);
    commands_.push_back(std::move(command));
    changed_.notify_one();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Words> commands_;
};

Game game_in(const Words& words) {
  const std::string kind = word_after(words, "position");
  if (kind != "startpos" && kind != "fen") fail("expected 'startpos' or 'fen'");
  if (kind == "startpos" && words.size() > 2 && words[2] != "moves") fail("expected 'moves'");
  Game game(kind == "fen"
                ? Position::from_fen(words_between(words, "fen", "moves"), StaleRights::drop)
                : Position::start());
  for (const std::string& name : words_of(words_between(words, "moves", ""))) {
    const std::optional<Move> move = legal_move_named(game.legal_moves(), name);
    if (!move) fail("illegal move {} in {}", excerpt(name), game.position().fen());
    game.play(*move);
  }
  return game;
}

/// What "go" asks for.
struct Order {
  SearchLimits limits;
  std::vector<Move> moves;
  /// Whether the answer waits for "stop", or for "ponderhit".
  bool is_infinite = false, is_pondering = false;

  Order(const Words& words, const Game& game) {
    const auto has = [&](const char* key) { return std::ranges::count(words, key) > 0; };
    const auto number = [&](const char* key) -> std::optional<double> {
      if (!has(key)) return std::nullopt;
      const std::optional<double> value = parse_finite<double>(word_after(words, key));
      if (!value) fail("expected a number after '{}'", key);
      return std::clamp(*value, 0.0, 1e12);
    };
    const bool is_white = game.position().side_to_move() == Color::white;
    if (const auto clock = number(is_white ? "wtime" : "btime")) {
      const double left = std::max(*clock / 1000 - lag_seconds, 0.0);
      const double share = left / std::clamp(number("movestogo").value_or(30), 1.0, 30.0);
      limits.seconds =
          std::min(share + 0.75 * number(is_white ? "winc" : "binc").value_or(0) / 1000, left / 2);
    }
    if (const auto time = number("movetime"))
      limits.seconds = std::min(*time / 1000, limits.seconds.value_or(*time));
    // PUCT has no depth: each ply stands for twice the nodes.
    if (const auto depth = has("mate") ? std::optional(12.0) : number("depth")) {
      limits.nodes = std::llround(std::exp2(std::min(*depth, 16.0)));
    }
    if (const auto nodes = number("nodes")) limits.nodes = std::llround(*nodes);
    for (const std::string& name : words_of(words_between(words, "searchmoves", ""))) {
      if (const auto move = legal_move_named(game.legal_moves(), name)) moves.push_back(*move);
    }
    is_pondering = has("ponder");
    is_infinite = has("infinite") || (!limits.nodes && !limits.seconds);
  }
};

class Server {
 public:
  Server(const Network& network, Inbox& inbox, std::ostream& output)
      : network_(network), inbox_(inbox), output_(output) {}

  void run() {
    for (Words command = inbox_.take(); !command.empty() && command[0] != "quit";
         command = inbox_.take()) {
      try {
        carry_out(command);
      } catch (const std::exception& error) {
        say(fmt::format("info string {}: {}", command[0], printable(error.what())));
        if (command[0] == "go") say("bestmove " + any_move());
      }
    }
  }

 private:
  void say(const std::string& line) { output_ << line << '\n' << std::flush; }

  std::string any_move() const {
    return game_ && !game_->legal_moves().empty() ? game_->legal_moves()[0].uci() : "0000";
  }

  void carry_out(const Words& command) {
    const std::string& name = command[0];
    if (name == "uci") say("id name reel\nid author the reel project\nuciok");
    if (name == "isready") say("readyok");
    if (name == "ucinewgame") game_ = Game();
    if (name == "setoption")
      fail("there is no option {}", excerpt(words_between(command, "name", "value")));
    if (name == "unknown") fail("{} is no command", excerpt(command[1]));
    if (name == "position") {
      game_.reset();
      game_ = game_in(command);
    }
    if (name == "go") go(command);
  }

  void go(const Words& command) {
    if (!game_) fail("the position was refused");
    Order order(command, *game_);
    const bool is_open = order.is_infinite || order.is_pondering;
    Stopwatch since_told;
    Stopwatch since_hit;
    bool is_stopped = false;
    const auto listen = [&] {
      const std::string name = inbox_.take_urgent();
      if (name == "isready") say("readyok");
      if (name == "ponderhit" && std::exchange(order.is_pondering, false)) since_hit.restart();
      const bool waits = order.is_infinite || order.is_pondering;
      is_stopped = is_stopped || name == "stop" || name == "quit" ||
                   (waits && (name == "go" || name == "end"));
      return waits && !is_stopped;
    };
    const auto should_stop = [&](const SearchResult& so_far) {
      if (since_told.seconds() > 1) {
        tell(so_far);
        since_told.restart();
      }
      if (listen()) return false;
      return is_stopped ||
             (is_open && (since_hit.seconds() > order.limits.seconds.value_or(1e12) ||
                          so_far.nodes >= order.limits.nodes.value_or(so_far.nodes + 1)));
    };
    const SearchResult result = search(network_, *game_, is_open ? SearchLimits() : order.limits,
                                       {order.moves, should_stop});
    tell(result);
    while (is_open && listen()) std::this_thread::sleep_for(std::chrono::milliseconds(2));
    say("bestmove " + result.line[0].uci());
  }

  void tell(const SearchResult& result) {
    std::string line = fmt::format(
        "info depth {} score {} {} nodes {} nps {:.0f} time {:.0f} pv", result.line.size(),
        result.mate ? "mate" : "cp", result.mate.value_or(result.centipawns), result.nodes,
        double(result.nodes) / std::max(result.seconds, 1e-6), 1000 * result.seconds);
    for (const Move move : result.line) line += ' ' + move.uci();
    say(line);
  }

  const Network& network_;
  Inbox& inbox_;
  std::ostream& output_;
  std::optional<Game> game_ = Game();
};

}  // namespace

void serve_uci(const Network& network, std::istream& input, std::ostream& output) {
  const nn::Inference inference(network.model);
  search(network, Game(), {.nodes = 1});    // refuses a network that does not play, and warms up
  std::ostream* tied = input.tie(nullptr);  // else the reader would flush the other thread's output
  Inbox inbox;
  {
    const std::jthread reader([&] { inbox.read(input); });
    Server(network, inbox, output).run();
  }
  input.tie(tied);
}

}  // namespace reel::chess
