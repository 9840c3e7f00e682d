#include "reel/chess/plots.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <utility>
#include <vector>

#include "reel/core/fail.h"
#include "reel/report/gnuplot.h"

namespace reel::chess {
namespace {

constexpr float least_illegal_shown = 0.02F;
// An untrained network likes thousands of illegal moves.
constexpr std::size_t most_illegal_shown = 40;

struct RatedMove {
  Move move;
  float probability;
};

// The network's outputs held against the rules. Each list starts with its most probable move.
struct Verdict {
  std::vector<RatedMove> found, missed, illegal;
  std::size_t illegal_above_half = 0;
  double chance_of_legal = 0;  // for one sampled move
};

Verdict verdict_on(const Position& position, std::span<const float> probabilities) {
  if (probabilities.size() != move_indices) {
    fail("expected {} move probabilities, got {}", move_indices, probabilities.size());
  }
  const MoveList legal_moves = position.legal_moves();
  Verdict verdict;
  double on_legal = 0;
  double on_all = 0;
  for (int index = 0; index < move_indices; ++index) {
    const float probability = probabilities[index];
    if (std::isnan(probability)) fail("the network's outputs hold NaN");
    on_all += probability;
    if (const std::optional<Move> move = legal_moves.find(index)) {
      on_legal += probability;
      (probability > 0.5F ? verdict.found : verdict.missed).push_back({*move, probability});
    } else if (probability >= least_illegal_shown) {
      verdict.illegal.push_back({Move::between(index / 64, index % 64), probability});
      verdict.illegal_above_half += probability > 0.5F ? 1 : 0;
    }
  }
  for (auto* moves : {&verdict.found, &verdict.missed, &verdict.illegal}) {
    std::ranges::sort(*moves, {}, [](RatedMove rated) {
      return std::pair(-rated.probability, rated.move.index());
    });
  }
  verdict.illegal.resize(std::min(verdict.illegal.size(), most_illegal_shown));
  verdict.chance_of_legal = on_all > 0 ? on_legal / on_all : 0;
  return verdict;
}

std::string headline(const Position& position, const Verdict& verdict) {
  return fmt::format("{} to move{}: a sampled move is legal {:.2f}% of the time",
                     position.side_to_move() == Color::white ? "White" : "Black",
                     position.in_check() ? ", in check" : "", 100 * verdict.chance_of_legal);
}

std::string headline(const Position& position, const Judgement& judged) {
  return fmt::format("{} to move expects {:.0f}% of the points",
                     position.side_to_move() == Color::white ? "White" : "Black",
                     100 / (1 + std::exp(-judged.value)));
}

std::vector<RatedMove> ranked(const Judgement& judged) {
  std::vector<RatedMove> moves(judged.moves.size());
  for (int i = 0; i < judged.moves.size(); ++i)
    moves[i] = {judged.moves[i], judged.probabilities[i]};
  std::ranges::sort(moves, std::greater(), &RatedMove::probability);
  return moves;
}

std::string move_lines(const std::string& heading, const std::vector<RatedMove>& moves) {
  constexpr int per_line = 6;
  std::string text = '\n' + heading;
  for (int i = 0; i < std::ssize(moves); ++i) {
    text += fmt::format("{}  {:<5} {:.2f}", i % per_line == 0 ? "\n" : "", moves[i].move.uci(),
                        moves[i].probability);
  }
  return text + '\n';
}

// In the plot, the middle of a square lies at (file, rank).

constexpr std::string_view found_color = "0a8754";
constexpr std::string_view missed_color = "1f5fd0";
constexpr std::string_view illegal_color = "d7191c";

std::string squares_and_pieces(const Position& position) {
  constexpr std::array solid{"♟", "♞", "♝", "♜", "♛", "♚"};
  constexpr std::array outlined{"♙", "♘", "♗", "♖", "♕", "♔"};
  std::string script;
  for (Square square = 0; square < 64; ++square) {
    const int file = square % 8;
    const int rank = square / 8;
    script +=
        fmt::format("set object rect at {},{} size 1,1 behind fc rgb '{}' fs solid noborder\n",
                    file, rank, (file + rank) % 2 == 0 ? "#cbb493" : "#f3ead8");
    if (position.piece_at(square) == Piece::none) continue;
    const auto glyph = [&](const auto& glyphs, const char* color) {
      script += fmt::format("set label '{}' at {},{} center back font ',56' tc rgb '{}'\n",
                            glyphs[static_cast<int>(position.piece_at(square))], file, rank, color);
    };
    const bool white = position.color_at(square) == Color::white;
    glyph(solid, white ? "#ffffff" : "#222222");
    if (white) glyph(outlined, "#222222");
  }
  return script;
}

// `weight`, from 0 to 1, makes an arrow wide and solid.
std::string arrow(Move move, std::string_view color, double weight, bool dashed = false) {
  const int file = move.from % 8;
  const int rank = move.from / 8;
  const int files = move.to % 8 - file;
  const int ranks = move.to / 8 - rank;
  const std::string pen = fmt::format("lc rgb '#{:02x}{}' lw {:.2f}",
                                      std::lround(170 - 140 * weight), color, 1.2 + 3 * weight);
  if (move.from == move.to) {
    return fmt::format("set label '' at {},{} front point pt 6 ps 4 {}\n", file, rank, pen);
  }
  const double gap = 0.3 / std::hypot(files, ranks);  // leaves the moving piece in view
  return fmt::format(
      "set arrow from {},{} to {},{} front head noborder size 0.24,22 fixed {} dt {}\n",
      file + gap * files, rank + gap * ranks, file + files, rank + ranks, pen,
      dashed ? "(3,4)" : "solid");
}

std::string arrows_and_legend(const Verdict& verdict) {
  std::string script;
  for (const auto [move, probability] : verdict.found) {
    script += arrow(move, found_color, probability);
  }
  for (const RatedMove& missed : verdict.missed)
    script += arrow(missed.move, missed_color, 0.6, true);
  for (const auto [move, probability] : verdict.illegal) {
    script += arrow(move, illegal_color, probability);
  }
  return script + fmt::format(
                      "plot keyentry with lines lw 4 lc rgb '#{}' title 'legal, found: {}', "
                      "keyentry with lines lw 3 dt (3,4) lc rgb '#{}' title 'legal, missed: {}', "
                      "keyentry with lines lw 4 lc rgb '#{}' title 'illegal, above 0.5: {}', "
                      "-1 notitle\n",
                      found_color, verdict.found.size(), missed_color, verdict.missed.size(),
                      illegal_color, verdict.illegal_above_half);
}

constexpr std::string_view board_frame = R"(
set lmargin at screen 40.0/840
set rmargin at screen 808.0/840
set bmargin at screen 80.0/930
set tmargin at screen 848.0/930
set xrange [-0.5:7.5]
set yrange [-0.5:7.5]
set xtics ('a' 0, 'b' 1, 'c' 2, 'd' 3, 'e' 4, 'f' 5, 'g' 6, 'h' 7)
set ytics ('1' 0, '2' 1, '3' 2, '4' 3, '5' 4, '6' 5, '7' 6, '8' 7)
set tics scale 0 textcolor rgb '#444444'
set border lc rgb '#6b5b45'
set key at screen 0.5,0.04 center top horizontal maxrows 1 Left reverse samplen 2.5 font ',11'
)";

void draw_board(const std::filesystem::path& png, const Position& position,
                const std::string& title, const std::string& arrows) {
  const std::string titles = fmt::format(
      "set label {} at screen 0.5,0.968 center font ',14'\n"
      "set label {} at screen 0.5,0.935 center font ',10' tc rgb '#666666'\n",
      gnuplot::quote(title), gnuplot::quote(position.fen()));
  gnuplot::draw(png, {840, 930},
                std::string(board_frame) + titles + squares_and_pieces(position) + arrows);
}

// The narrowest round width that covers the games with at most 30 bars.
std::int64_t bar_width(std::int64_t longest) {
  for (std::int64_t scale = 1;; scale *= 10) {
    for (const std::int64_t width : {scale, 2 * scale, 5 * scale}) {
      if (longest / width < 30) return width;
    }
  }
}

}  // namespace

std::string diagram(const Position& position, Color from) {
  const int turn = from == Color::white ? 56 : 7;
  std::string text;
  for (int place = 0; place < 64; ++place) {
    const Square square = place ^ turn;
    if (place % 8 == 0) text += fmt::format("  {} ", square / 8 + 1);
    const std::string_view letters =
        position.color_at(square) == Color::white ? "PNBRQK." : "pnbrqk.";
    text += {' ', letters[static_cast<int>(position.piece_at(square))]};
    if (place % 8 == 7) text += '\n';
  }
  return text + (from == Color::white ? "\n     a b c d e f g h\n" : "\n     h g f e d c b a\n");
}

std::string judgement_text(const Position& position, const Judgement& judged) {
  return diagram(position) + '\n' + headline(position, judged) + '\n' +
         move_lines("The policy:", ranked(judged));
}

void plot_judgement(const std::filesystem::path& png, const Position& position,
                    const Judgement& judged) {
  std::string arrows;
  const std::vector<RatedMove> moves = ranked(judged);
  for (const auto [move, probability] : moves) {
    if (probability >= 0.02) arrows += arrow(move, found_color, probability / moves[0].probability);
  }
  draw_board(png, position, headline(position, judged), arrows + "plot -1 notitle\n");
}

std::string board_text(const Position& position, std::span<const float> probabilities) {
  const Verdict verdict = verdict_on(position, probabilities);
  std::string text = diagram(position) + '\n' + headline(position, verdict) + '\n';
  text += move_lines(fmt::format("Legal and found: {}", verdict.found.size()), verdict.found);
  text += move_lines(fmt::format("Legal but missed: {}", verdict.missed.size()), verdict.missed);
  return text + move_lines(fmt::format("Illegal but above 0.5: {}{}", verdict.illegal_above_half,
                                       verdict.illegal.empty() ? "" : "; the most probable:"),
                           verdict.illegal);
}

void plot_board(const std::filesystem::path& png, const Position& position,
                std::span<const float> probabilities) {
  const Verdict verdict = verdict_on(position, probabilities);
  draw_board(png, position, headline(position, verdict), arrows_and_legend(verdict));
}

void plot_game_lengths(const std::filesystem::path& png, const Match& match) {
  if (match.games.empty()) fail("cannot draw {}: there are no games", png.string());
  std::int64_t longest = 9;
  for (const PlayedGame& played : match.games) longest = std::max(longest, played.game.plies());
  const std::int64_t width = bar_width(longest);
  std::vector<std::int64_t> all(longest / width + 1);
  std::vector<std::int64_t> forfeits(all.size());
  for (const PlayedGame& played : match.games) {
    ++all[played.game.plies() / width];
    if (played.illegal_move) ++forfeits[played.game.plies() / width];
  }

  std::string script = gnuplot::chart(
      fmt::format("Games against {}: {:.1f} plies on average", match.opponent, match.mean_plies()),
      "plies", "games");
  script += "$bars << END\n";
  for (std::int64_t bar = 0; bar < std::ssize(all); ++bar) {
    script +=
        fmt::format("{} {} {}\n", (double(bar) + 0.5) * double(width), all[bar], forfeits[bar]);
  }
  script +=
      fmt::format(R"(END
set grid noxtics
set xrange [0:{}]
set yrange [0:{}]
set boxwidth {}
set style fill solid noborder
plot $bars using 1:($2 > 0 ? $2 : NaN) with boxes lc rgb '{}' title 'played to the end: {}', \
     $bars using 1:($3 > 0 ? $3 : NaN) with boxes lc rgb '{}' title 'forfeited: {}'
)",
                  std::ssize(all) * width, std::max(6.0, 1.08 * double(std::ranges::max(all))),
                  0.9 * double(width), gnuplot::palette[0],
                  std::ssize(match.games) - match.count(Outcome::forfeit), gnuplot::palette[1],
                  match.count(Outcome::forfeit));
  gnuplot::draw(png, gnuplot::chart_size, script);
}

}  // namespace reel::chess
