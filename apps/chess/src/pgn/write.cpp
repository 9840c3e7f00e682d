#include <algorithm>
#include <sstream>

#include "reel/chess/pgn.h"
#include "reel/core/fail.h"
#include "reel/io/text.h"

namespace reel::chess {
namespace {

using Tags = std::vector<std::pair<std::string, std::string>>;

constexpr std::size_t line_width = 79;
constexpr std::size_t result_place = 6;  // among the tags

bool is_control(char c) { return static_cast<unsigned char>(c) < ' '; }

std::string result_of(const Game& game) {
  if (!game.over()) return "*";
  if (game.ending() != Ending::checkmate) return "1/2-1/2";
  return game.position().side_to_move() == Color::white ? "0-1" : "1-0";
}

void set_tag(Tags& tags, const std::string& name, const std::string& value) {
  constexpr std::string_view letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
  if (name.find_first_of(letters) != 0 ||
      name.find_first_not_of(std::string(letters) + "0123456789_") != std::string::npos) {
    fail("to_pgn: a tag's name is a letter and then letters, digits or _, got {}", excerpt(name));
  }
  const auto old = std::ranges::find(tags, name, &Tags::value_type::first);
  if (old == tags.end()) {
    tags.emplace_back(name, value);
  } else {
    old->second = value;
  }
}

Tags all_tags(const Game& game, const Tags& given) {
  Tags tags = {{"Event", "?"}, {"Site", "?"},  {"Date", "????.??.??"},     {"Round", "?"},
               {"White", "?"}, {"Black", "?"}, {"Result", result_of(game)}};
  for (const auto& [name, value] : given) set_tag(tags, name, value);
  const std::string& result = tags[result_place].second;
  if (result != "1-0" && result != "0-1" && result != "1/2-1/2" && result != "*") {
    fail("to_pgn: the result must be 1-0, 0-1, 1/2-1/2 or *, got {}", excerpt(result));
  }
  if (const Position& start = game.positions().front(); start != Position::start()) {
    set_tag(tags, "SetUp", "1");
    set_tag(tags, "FEN", start.fen());
  }
  return tags;
}

std::string escaped(std::string_view value) {
  std::string text;
  for (const char c : value) {
    if (c == '"' || c == '\\') text += '\\';
    text += is_control(c) ? ' ' : c;
  }
  return text;
}

void add_moves(const Game& game, std::vector<std::string>& words) {
  for (std::int64_t ply = 0; ply < game.plies(); ++ply) {
    const Position& position = game.positions()[ply];
    const bool white = position.side_to_move() == Color::white;
    if (white || ply == 0) {
      words.push_back(fmt::format("{}{}", position.fullmove_number(), white ? "." : "..."));
    }
    words.push_back(position.san(game.moves()[ply]));
  }
}

// PGN has no way to escape a brace in a comment.
void add_comment(std::string comment, std::vector<std::string>& words) {
  std::ranges::replace(comment, '{', '(');
  std::ranges::replace(comment, '}', ')');
  std::ranges::replace_if(comment, is_control, ' ');
  words.emplace_back("{");
  std::istringstream stream(comment);
  for (std::string word; stream >> word;) words.push_back(word);
  words.emplace_back("}");
}

std::string wrapped(const std::vector<std::string>& words) {
  std::string text;
  std::size_t line_start = 0;
  for (const std::string& word : words) {
    // At the start of a line these would be read as an escape or a tag.
    const bool may_start_line = word[0] != '%' && word[0] != '[';
    if (!text.empty()) {
      const bool wrap = may_start_line && text.size() - line_start + 1 + word.size() > line_width;
      text += wrap ? '\n' : ' ';
      if (wrap) line_start = text.size();
    }
    text += word;
  }
  return text;
}

}  // namespace

std::string to_pgn(const Game& game, const PgnOptions& options) {
  const Tags tags = all_tags(game, options.tags);
  std::string head;
  for (const auto& [name, value] : tags) head += fmt::format("[{} \"{}\"]\n", name, escaped(value));

  std::vector<std::string> words;
  add_moves(game, words);
  if (!options.comment.empty()) add_comment(options.comment, words);
  words.push_back(tags[result_place].second);
  return fmt::format("{}\n{}\n\n", head, wrapped(words));
}

}  // namespace reel::chess
