#include "reel/io/shell.h"

namespace reel {
namespace {

std::string in_quotes(std::string_view word) {
  std::string text = "'";
  for (const char c : word) text += c == '\'' ? "'\\''" : std::string(1, c);
  return text + '\'';
}

}  // namespace

std::string shell_word(std::string_view word) {
  constexpr std::string_view plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
  // zsh expands a word that starts with '='.
  const bool is_plain = !word.empty() && !word.starts_with('=') &&
                        word.find_first_not_of(plain) == std::string_view::npos;
  return is_plain ? std::string(word) : in_quotes(word);
}

std::string shell_line(const std::vector<std::string>& words) {
  std::string line;
  for (const std::string& word : words) {
    const bool would_set_a_variable = line.empty() && word.find('=') != std::string::npos;
    if (!line.empty()) line += ' ';
    line += would_set_a_variable ? in_quotes(word) : shell_word(word);
  }
  return line;
}

}  // namespace reel
