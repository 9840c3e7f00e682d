#include "pgn/lexer.h"

#include <algorithm>
#include <utility>

#include "reel/core/fail.h"

#include "rules/notation.h"

namespace reel::chess {
namespace {

constexpr std::size_t npos = std::string_view::npos;

constexpr std::size_t most_comment_bytes = 1 << 16;  // that are searched for a score

constexpr bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool is_letter(char c) { return is_upper(c) || (c >= 'a' && c <= 'z'); }
constexpr bool is_alphanumeric(char c) { return is_digit(c) || is_letter(c); }

template <class Predicate>
std::size_t count_leading(std::string_view text, Predicate matches) {
  return std::ranges::find_if_not(text, matches) - text.begin();
}

// Removes the first `count` bytes, and returns them.
std::string_view take(std::string_view& text, std::size_t count) {
  const std::string_view front = text.substr(0, count);
  text.remove_prefix(front.size());
  return front;
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

// The bytes of the blank at the start of `text`, or 0.
std::size_t blank_length(std::string_view text) {
  if (text.empty()) return 0;
  if (is_ascii(text[0])) return text[0] <= ' ' ? 1 : 0;
  // The byte-order mark, which joined files have anywhere, and the spaces of web pages.
  for (const std::string_view blank : {"\ufeff", "\u00a0", "\u2009", "\u200b", "\u202f"}) {
    if (text.starts_with(blank)) return blank.size();
  }
  return 0;
}

std::string_view after_blanks(std::string_view text) {
  while (const std::size_t length = blank_length(text)) text.remove_prefix(length);
  return text;
}

// The length of the word at the start of `text`, at least 1.
std::size_t word_length(std::string_view text) {
  const auto ends_word = [](std::string_view rest) {
    if (is_alphanumeric(rest[0])) return false;
    return blank_length(rest) > 0 || std::string_view("{}()[;$*").find(rest[0]) != npos;
  };
  std::size_t length = 1;
  while (length < text.size() && !ends_word(text.substr(length))) ++length;
  return length;
}

// Spells a word from a typeset page in ASCII, and drops "e.p." and a move's annotations.
std::string plain_word(std::string_view typeset) {
  constexpr std::pair<std::string_view, std::string_view> spellings[] = {
      {"♔", "K"}, {"♕", "Q"}, {"♖", "R"}, {"♗", "B"},   {"♘", "N"}, {"♙", ""},  {"♚", "K"},
      {"♛", "Q"}, {"♜", "R"}, {"♝", "B"}, {"♞", "N"},   {"♟", ""},  {"–", "-"}, {"—", "-"},
      {"‑", "-"}, {"−", "-"}, {"×", "x"}, {"½", "1/2"}, {"…", ""}};
  std::string word(typeset);
  if (!std::ranges::all_of(word, is_ascii)) {
    for (const auto& [from, to] : spellings) {
      for (std::size_t at = word.find(from); at != npos; at = word.find(from, at)) {
        word.replace(at, from.size(), to);
      }
    }
  }
  while (!word.empty() && !is_alphanumeric(word.back())) word.pop_back();
  if (word.ends_with("e.p")) word.resize(word.size() - 3);
  return word;
}

// The length of the "12" in "12.", "12..." or "12 ", or 0.
std::size_t move_number_length(std::string_view word) {
  const std::size_t digits = count_leading(word, is_digit);
  const std::string_view after = word.substr(digits);
  const bool is_number = after.empty() || after.starts_with('.') || after.starts_with("…");
  return is_number && !word.starts_with('0') ? digits : 0;
}

// Whether text outside a game begins one that has no tags, as "1. e4" and "e2e4" do.
bool begins_moves(std::string_view text) {
  text = text.substr(0, PgnLexer::max_word_bytes);
  const bool numbered_first =
      text.starts_with("1.") && count_leading(text.substr(2), is_digit) == 0;
  text.remove_prefix(move_number_length(text.substr(0, word_length(text))));
  text = after_blanks(text.substr(count_leading(text, [](char c) { return c == '.'; })));
  return numbered_first || looks_like_move(plain_word(text.substr(0, word_length(text))));
}

struct TagStart {
  std::string_view name, rest;
};

// Splits `[Name "value...` after the name. Typed tags like `[Round 1]` count too.
std::optional<TagStart> parse_tag_start(std::string_view text) {
  if (!text.starts_with('[')) return std::nullopt;
  text = after_blanks(text.substr(1));
  const std::string_view name = take(
      text, count_leading(text, [](char c) { return is_alphanumeric(c) || c == '_' || c == '-'; }));
  const std::string_view rest = after_blanks(text);
  if (name.empty() || !is_letter(name[0])) return std::nullopt;
  const bool typed = is_upper(name[0]) && rest.size() < text.size();
  if (!rest.starts_with('"') && !typed) return std::nullopt;
  return TagStart{name, rest};
}

// Whether the line is a tag beyond doubt, even in the middle of a comment.
bool is_tag_line(std::string_view line) {
  // Each word of a variation is asked, so the search must not run to the end of a long line.
  const std::optional<TagStart> tag =
      parse_tag_start(after_blanks(line).substr(0, 2 * PgnLexer::max_word_bytes));
  return tag && tag->rest.starts_with('"') && tag->rest.find("\"]") != npos &&
         tag->rest.find('}') == npos;
}

// The place of the bracket that closes a tag, given the text from its value on.
std::size_t find_tag_end(std::string_view text) {
  if (!text.starts_with('"')) return text.find(']');
  // Many programs escape nothing, so the value ends only at a quote that the bracket follows, and
  // even one with a backslash before it will do if there is no better.
  std::size_t after_escaped_quote = npos;
  bool escaped = false;
  for (std::size_t i = 1; i < text.size(); ++i) {
    if (text[i] == '"') {
      const std::size_t next = text.find_first_not_of(" \t", i + 1);
      if (next != npos && text[next] == ']') {
        if (!escaped) return next;
        after_escaped_quote = next;
      }
    }
    escaped = !escaped && text[i] == '\\';
  }
  return after_escaped_quote;
}

// Without the blanks and the quotes, straight or curly, at its ends.
std::string_view unquoted(std::string_view value) {
  const auto is_padding = [](char c) { return !is_ascii(c) || c <= ' ' || c == '"' || c == '\''; };
  value.remove_prefix(count_leading(value, is_padding));
  while (!value.empty() && is_padding(value.back())) value.remove_suffix(1);
  return value;
}

}  // namespace

PgnToken PgnLexer::token(Kind kind, std::string_view text, std::string_view value) const {
  return {kind, text, value, lines_.number()};
}

bool PgnLexer::next_line() {
  const std::optional<std::string_view> line = lines_.next();
  rest_ = line.value_or("");
  return line.has_value();
}

// False at the end of the file.
bool PgnLexer::skip_space() {
  rest_ = after_blanks(rest_);
  while (rest_.empty()) {
    if (!next_line()) return false;
    rest_ = after_blanks(rest_);
    if (rest_.starts_with('%')) rest_ = {};  // an escaped line
  }
  return true;
}

PgnToken PgnLexer::next() {
  while (skip_space()) {
    if (const std::optional<PgnToken> found = step()) return *found;
  }
  return depth_ > 0 ? unclosed_variation() : token(Kind::end);
}

// Consumes the element at the start of rest_.
std::optional<PgnToken> PgnLexer::step() {
  if (depth_ > 0 && is_tag_line(rest_)) return unclosed_variation();
  if (depth_ == 0 && parse_tag_start(rest_)) return read_tag();
  if (rest_[0] == '{') return skip_comment();
  if (rest_[0] == ';' || (!in_game_ && !begins_moves(rest_))) {
    rest_ = {};
    return std::nullopt;
  }
  in_game_ = true;
  if (rest_[0] == '(') {
    if (depth_ == 0) variation_line_ = lines_.number();
    if (++depth_ > max_variation_depth) {
      fail("{}:{}: variations are nested deeper than the limit of {}", lines_.name(),
           lines_.number(), max_variation_depth);
    }
    rest_.remove_prefix(1);
    return std::nullopt;
  }
  if (rest_[0] == ')') {
    rest_.remove_prefix(1);
    if (depth_ == 0) return token(Kind::fault, "a ')' closes no variation");
    --depth_;
    return std::nullopt;
  }
  if (rest_[0] == '}') {
    rest_.remove_prefix(1);
    return token(Kind::fault, "a '}' closes no comment");
  }
  return read_word();
}

PgnToken PgnLexer::unclosed_variation() {
  depth_ = 0;
  return {Kind::fault, "the variation that opens here is never closed", {}, variation_line_};
}

// A comment that lacks its brace ends at the next game's tags, so that only one game is lost.
std::optional<PgnToken> PgnLexer::skip_comment() {
  const std::int64_t first_line = lines_.number();
  word_.clear();
  while (true) {
    const std::size_t end = rest_.find('}');
    // An exporter may break the line within "[%eval 0.17]".
    if (depth_ == 0 && word_.size() < most_comment_bytes) {
      word_.append(rest_.substr(0, std::min(end, most_comment_bytes))).push_back(' ');
    }
    if (end != npos) break;
    if (!next_line() || is_tag_line(rest_)) {
      depth_ = 0;
      return PgnToken{Kind::fault, "the comment that opens here is never closed", {}, first_line};
    }
  }
  rest_.remove_prefix(rest_.find('}') + 1);
  constexpr std::string_view command = "[%eval";
  const std::size_t start = in_game_ ? word_.find(command) : npos;
  if (start == npos) return std::nullopt;
  const std::string_view score =
      after_blanks(std::string_view(word_).substr(start + command.size()));
  return token(Kind::score, score.substr(0, score.find_first_of("] ")));
}

PgnToken PgnLexer::read_tag() {
  in_game_ = true;
  const auto [name, rest] = parse_tag_start(rest_).value_or(TagStart{});
  const std::size_t end = find_tag_end(rest);
  // A tag that is cut short takes the rest of its line: if it matters, its value will be refused.
  rest_ = end == npos ? std::string_view() : rest.substr(end + 1);
  return token(Kind::tag, name, unquoted(rest.substr(0, end)));
}

std::optional<PgnToken> PgnLexer::read_word() {
  const std::string_view whole = rest_.substr(0, word_length(rest_));
  if (whole.size() > max_word_bytes) {
    fail("{}:{}: a word among the moves is longer than the limit of {} bytes", lines_.name(),
         lines_.number(), max_word_bytes);
  }
  if (depth_ > 0 || whole[0] == '$') {
    rest_.remove_prefix(whole.size());
    return std::nullopt;
  }
  if (const std::size_t digits = move_number_length(whole)) {
    return token(Kind::move_number, take(rest_, digits));
  }
  if (whole[0] == '.') {
    rest_.remove_prefix(1);
    return std::nullopt;
  }
  rest_.remove_prefix(whole.size());
  if (is_one_of(whole, {"--", "Z0", "0000", "@@@@"})) return token(Kind::null_move);
  word_ = plain_word(whole);
  if (whole == "*" || is_one_of(word_, {"1-0", "0-1", "1/2-1/2", "1/2", "0.5-0.5"})) {
    in_game_ = false;
    return token(Kind::result, word_);
  }
  // Signs like "+-" leave nothing. N marks a novelty.
  if (is_one_of(word_, {"", "N", "ep"})) return std::nullopt;
  return token(Kind::move, word_);
}

}  // namespace reel::chess
