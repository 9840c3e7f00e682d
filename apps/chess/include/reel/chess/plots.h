// `probabilities` are as move_probabilities() gives them. PNGs are drawn by gnuplot: if that is
// missing or fails, it is an Error, and an older plot stays.
#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "reel/chess/play.h"
#include "reel/chess/policy.h"

namespace reel::chess {

/// The board in letters, as that side sees it.
std::string diagram(const Position& position, Color from = Color::white);

/// For a network that plays: the board with its value and its most probable moves, as text and as
/// arrows.
std::string judgement_text(const Position& position, const Judgement& judged);
void plot_judgement(const std::filesystem::path& png, const Position& position,
                    const Judgement& judged);

/// The board, and lists of the moves that the network finds, misses and wrongly allows.
std::string board_text(const Position& position, std::span<const float> probabilities);

/// The board with an arrow for each legal move, and for each illegal one that is at all likely.
void plot_board(const std::filesystem::path& png, const Position& position,
                std::span<const float> probabilities);

/// A histogram of the games' lengths, with forfeits and finished games apart.
void plot_game_lengths(const std::filesystem::path& png, const Match& match);

}  // namespace reel::chess
