#include <algorithm>
#include <optional>

#include "reel/chess/pgn.h"
#include "reel/core/fail.h"
#include "reel/io/text.h"

#include "pgn/lexer.h"

namespace reel::chess {
namespace {

using Kind = PgnToken::Kind;

constexpr std::int64_t max_plies = 20'000;  // the rules allow 17,697

bool is_standard_chess(std::string_view variant) {
  constexpr std::string_view names[] = {"",       "?",         "-",     "standard",     "chess",
                                        "normal", "classical", "setup", "from position"};
  return std::ranges::find(names, lower_case(std::string(variant))) != std::end(names);
}

// The game being read.
class Draft {
 public:
  // Whether the token belongs to the next game, because this one lacks its result.
  bool ends_before(const PgnToken& token) const {
    if (token.kind == Kind::tag) return past_tags_ || token.text == first_tag_;
    if (token.kind == Kind::move_number) return token.text == "1" && moves_seen_ >= 2 && !tagged();
    return token.kind == Kind::end;
  }

  void add(const PgnToken& token) {
    if (token.kind != Kind::tag) past_tags_ = true;
    if (token.kind == Kind::move) ++moves_seen_;
    if (token.kind == Kind::null_move) main_line_over_ = true;
    if (token.kind == Kind::tag) check_tag(token.text, token.value, token.line);
    if (fault_) return;
    try {
      if (token.kind == Kind::tag) set_up(token.text, token.value);
      if (token.kind == Kind::move) add_move(token.text);
      if (token.kind == Kind::move_number) check_number(token.text);
      if (token.kind == Kind::fault) fail("{}", token.text);
    } catch (const Error& cause) {
      fault_ = {token.line, cause.what()};
    }
  }

  bool empty() const { return !tagged() && !past_tags_; }
  bool tagged() const { return !first_tag_.empty(); }
  const std::optional<SkippedGame>& fault() const { return fault_; }
  std::span<const PackedPosition> positions() const { return positions_; }

 private:
  void check_tag(std::string_view name, std::string_view value, std::int64_t line) {
    if (!tagged()) first_tag_ = name;
    if (lower_case(std::string(name)) == "variant" && !is_standard_chess(value)) {
      // This replaces a complaint about the FEN, which it explains.
      fault_ = {line, fmt::format("the variant {} is not standard chess", excerpt(value))};
    }
  }

  void set_up(std::string_view name, std::string_view value) {
    if (lower_case(std::string(name)) != "fen" || value.empty()) return;
    // Set-ups for odds games and puzzles often keep "KQkq" after the rooks have gone.
    position_ = Position::from_fen(value, StaleRights::drop);
  }

  void add_move(std::string_view text) {
    if (main_line_over_) return;
    const Move move = position_.parse_san(text);
    positions_.push_back(position_.pack());
    position_ = position_.after(move);
  }

  // Numbers are often wrong and mostly harmless, but a fresh start is some other game's.
  void check_number(std::string_view number) const {
    if (number == "1" && moves_seen_ >= 2) fail("the move numbers start again at 1");
  }

  std::string first_tag_;
  bool past_tags_ = false;
  bool main_line_over_ = false;
  std::int64_t moves_seen_ = 0;
  Position position_ = Position::start();
  std::vector<PackedPosition> positions_;
  std::optional<SkippedGame> fault_;
};

}  // namespace

PgnContents read_pgn(const std::filesystem::path& path,
                     const std::function<void(const SkippedGame&)>& on_skip) {
  PgnContents contents;
  bool saw_chess = false;  // a tag or a legal move
  Draft draft;
  const auto finish_game = [&] {
    if (draft.empty()) return;
    saw_chess = saw_chess || draft.tagged() || !draft.positions().empty();
    if (const std::optional<SkippedGame>& fault = draft.fault()) {
      ++contents.skipped_games;
      if (on_skip) on_skip(*fault);
    } else {
      contents.games.add(draft.positions());
    }
    draft = {};
  };

  PgnLexer lexer(path);
  while (true) {
    const PgnToken token = lexer.next();
    if (draft.ends_before(token)) finish_game();
    if (token.kind == Kind::end) break;
    draft.add(token);
    if (std::ssize(draft.positions()) > max_plies) {
      fail("{}:{}: the game is longer than the limit of {} plies", path.string(), token.line,
           max_plies);
    }
    if (token.kind == Kind::result) finish_game();
  }
  if (!saw_chess) {
    fail("{}: no PGN games found: expected tags like [Event \"...\"] or moves like 1. e4",
         path.string());
  }
  return contents;
}

}  // namespace reel::chess
