#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "reel/chess/pgn.h"
#include "reel/core/fail.h"
#include "reel/core/parse_number.h"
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

Ply::Result result_named(std::string_view text) {
  using enum Ply::Result;
  if (text == "1-0") return white_wins;
  if (text == "0-1") return black_wins;
  return text.starts_with("1/2") || text == "0.5-0.5" ? draw : unknown;
}

// "0.17" or "-3" in pawns, or "#-3" for a mate, each perhaps with ",DEPTH". "0,17" could be either.
std::int16_t score_named(std::string_view text) {
  const bool is_mate = text.starts_with('#');
  std::string_view number = text.substr(0, text.find(',')).substr(is_mate ? 1 : 0);
  if (!is_mate && text.find(',') != std::string_view::npos &&
      number.find('.') == std::string_view::npos) {
    fail("the score {} is ambiguous; write its fraction with a point", excerpt(text));
  }
  if (number.starts_with('+')) number.remove_prefix(1);
  const std::optional<double> value = parse_finite<double>(number);
  if (!value || (is_mate && *value == 0)) return Ply::no_score;
  const double size = is_mate ? Ply::mate - std::min(std::abs(*value), 999.0)
                              : std::min(std::round(std::abs(*value) * 100), Ply::mate - 1000.0);
  return static_cast<std::int16_t>(std::copysign(size, *value));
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
    if (token.kind != Kind::tag && token.kind != Kind::score) past_tags_ = true;
    if (token.kind == Kind::move) ++moves_seen_;
    if (token.kind == Kind::null_move) main_line_over_ = true;
    if (token.kind == Kind::tag) check_tag(token.text, token.value, token.line);
    if (fault_) return;
    try {
      if (token.kind == Kind::tag) set_up(token.text, token.value);
      if (token.kind == Kind::move) add_move(token.text);
      if (token.kind == Kind::score) score_ = score_named(token.text);
      if (token.kind == Kind::result) set_result(token.text);
      if (token.kind == Kind::move_number) check_number(token.text);
      if (token.kind == Kind::fault) fail("{}", token.text);
    } catch (const Error& cause) {
      fault_ = {token.line, cause.what()};
    }
  }

  bool empty() const { return !tagged() && !past_tags_; }
  bool tagged() const { return !first_tag_.empty(); }
  const std::optional<SkippedGame>& fault() const { return fault_; }
  std::int64_t plies() const { return std::ssize(record_.plies); }

  bool passes(RatingFilter filter) const {
    if (!filter.least && !filter.most) return true;
    return std::ranges::all_of(ratings_, [&](std::optional<std::int64_t> rating) {
      return rating && *rating >= filter.least.value_or(1) &&
             *rating <= filter.most.value_or(*rating);
    });
  }

  GameRecord take_record() {
    for (Ply& ply : record_.plies) ply.result = result_;
    return std::move(record_);
  }

 private:
  void check_tag(std::string_view name, std::string_view value, std::int64_t line) {
    if (!tagged()) first_tag_ = name;
    if (lower_case(std::string(name)) == "variant" && !is_standard_chess(value)) {
      // This replaces a complaint about the FEN, which it explains.
      fault_ = {line, fmt::format("the variant {} is not standard chess", excerpt(value))};
    }
  }

  void set_up(std::string_view name, std::string_view value) {
    const std::string tag = lower_case(std::string(name));
    if (tag == "whiteelo" || tag == "blackelo") {
      ratings_[tag == "whiteelo" ? 0 : 1] = parse_number<std::int64_t>(value);
    }
    if (tag == "result") set_result(value);
    if (tag != "fen" || value.empty()) return;
    // Set-ups for odds games and puzzles often keep "KQkq" after the rooks have gone.
    position_ = Position::from_fen(value, StaleRights::drop);
  }

  void add_move(std::string_view text) {
    if (main_line_over_) return;
    const Move move = position_.parse_san(text);
    record_.positions.push_back(position_.pack());
    record_.plies.push_back({.move = move, .score = std::exchange(score_, Ply::no_score)});
    position_ = position_.after(move);
  }

  // The result after the moves counts before the tag's.
  void set_result(std::string_view text) {
    if (result_named(text) != Ply::Result::unknown) result_ = result_named(text);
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
  std::int16_t score_ = Ply::no_score;  // of that position
  Ply::Result result_ = Ply::Result::unknown;
  std::array<std::optional<std::int64_t>, 2> ratings_;
  GameRecord record_;
  std::optional<SkippedGame> fault_;
};

}  // namespace

PgnContents read_pgn(const std::filesystem::path& path,
                     const std::function<void(const SkippedGame&)>& on_skip, RatingFilter ratings,
                     const GameSink& sink) {
  PgnContents contents;
  bool saw_chess = false;  // a tag or a legal move
  Draft draft;
  const auto finish_game = [&] {
    if (draft.empty()) return;
    saw_chess = saw_chess || draft.tagged() || draft.plies() > 0;
    if (const std::optional<SkippedGame>& fault = draft.fault()) {
      ++contents.skipped_games;
      if (on_skip) on_skip(*fault);
    } else if (!draft.passes(ratings)) {
      ++contents.filtered_games;
    } else {
      sink ? sink(draft.take_record()) : contents.games.add(draft.take_record());
    }
    draft = {};
  };

  PgnLexer lexer(path);
  while (true) {
    const PgnToken token = lexer.next();
    if (draft.ends_before(token)) finish_game();
    if (token.kind == Kind::end) break;
    draft.add(token);
    if (draft.plies() > max_plies) {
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
