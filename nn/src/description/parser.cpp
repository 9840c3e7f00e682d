#include "parser.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <utility>

#include "reel/core/fail.h"
#include "reel/core/parse_number.h"
#include "reel/io/json.h"

namespace reel::nn {
namespace {

constexpr std::size_t most_characters = 1 << 16;
constexpr std::int64_t most_layers = 10'000;
constexpr int most_nesting = 32;
// A repeat copies its words, so these bound the memory that a description can take.
constexpr std::size_t most_arguments = 32;
constexpr std::size_t longest_token = 64;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool in_name(char c) { return is_letter(c) || is_digit(c); }
bool in_value(char c) { return in_name(c) || c == '.' || c == '-' || c == '+'; }

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  std::vector<ParsedWord> all() {
    std::vector<ParsedWord> words = layers();
    if (peek() != end) expected("a word");
    return words;
  }

 private:
  static constexpr int end = -1;

  std::vector<ParsedWord> layers() {
    std::vector<ParsedWord> words;
    while (peek() != end && peek() != ']') {
      const std::int64_t repeats = is_digit(static_cast<char>(peek())) ? repeat_count() : 1;
      const std::int64_t layers_before = layer_count_;
      std::vector<ParsedWord> group;
      if (peek() == '[') {
        group = brackets();
      } else {
        group.push_back(word());
      }
      count_layers((layer_count_ - layers_before) * (repeats - 1));
      for (std::int64_t i = 1; i < repeats; ++i) {
        words.insert(words.end(), group.begin(), group.end());
      }
      std::ranges::move(group, std::back_inserter(words));
    }
    return words;
  }

  std::int64_t repeat_count() {
    const std::size_t start = column();
    const std::string digits = take_while(is_digit);
    const std::int64_t count = parse_number<std::int64_t>(digits).value_or(0);
    if (count < 1 || count > most_layers) {
      throw DescriptionError(
          start, fmt::format("a repeat count must be from 1 to {}, got {}", most_layers, digits));
    }
    if (!accept('*')) expected("'*' after the repeat count");
    return count;
  }

  std::vector<ParsedWord> brackets() {
    const std::size_t start = column();
    accept('[');
    if (++nesting_ > most_nesting) {
      throw DescriptionError(start, fmt::format("brackets nest more than {} deep", most_nesting));
    }
    std::vector<ParsedWord> words = layers();
    if (!accept(']')) throw DescriptionError(start, "this '[' is never closed by a ']'");
    if (words.empty()) throw DescriptionError(start, "the brackets are empty");
    --nesting_;
    return words;
  }

  ParsedWord word() {
    if (!is_letter(static_cast<char>(peek()))) expected("a word");
    ParsedWord parsed{.column = column()};
    parsed.name = take_while(in_name);
    count_layers(1);
    if (layer_count_ == 1 && peek() == '{' &&
        text_.find_first_not_of(" \t\r\n") + 1 == parsed.column) {
      return architecture(std::move(parsed));
    }
    if (accept('(') && !accept(')')) {
      do {
        if (parsed.arguments.size() == most_arguments) {
          throw DescriptionError(column(), fmt::format("more than {} arguments", most_arguments));
        }
        parsed.arguments.push_back(argument());
      } while (accept(','));
      if (!accept(')')) expected("',' or ')'");
    }
    if (peek() == '[') parsed.body = brackets();
    return parsed;
  }

  // The members of the configuration, which is the rest of the text, become named arguments.
  ParsedWord architecture(ParsedWord parsed) {
    const std::string what = fmt::format("model description: the configuration of {}", parsed.name);
    read_json(text_.substr(std::exchange(at_, text_.size())), what, [&](const nlohmann::json& all) {
      for (const auto& [name, value] : all.items()) {
        if (name.empty()) fail("a member has no name");
        parsed.arguments.push_back(
            {name, value.is_string() ? value.get<std::string>() : value.dump()});
      }
    });
    parsed.is_whole_model = true;
    return parsed;
  }

  Argument argument() {
    Argument parsed{.value = value()};
    if (accept('=')) parsed = {.name = parsed.value, .value = value()};
    return parsed;
  }

  std::string value() {
    if (!in_value(static_cast<char>(peek()))) expected("a value");
    return take_while(in_value);
  }

  void count_layers(std::int64_t more) {
    layer_count_ += more;
    if (layer_count_ > most_layers) {
      throw DescriptionError(column(), fmt::format("more than {} layers", most_layers));
    }
  }

  // Skips white space.
  int peek() {
    at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
    return at_ < text_.size() ? static_cast<unsigned char>(text_[at_]) : end;
  }

  bool accept(char wanted) {
    if (peek() != wanted) return false;
    ++at_;
    return true;
  }

  std::string take_while(bool (*belongs)(char)) {
    const std::size_t start = at_;
    while (at_ < text_.size() && belongs(text_[at_])) ++at_;
    if (at_ - start > longest_token) {
      throw DescriptionError(
          start + 1, fmt::format("a name or value has more than {} characters", longest_token));
    }
    return std::string(text_.substr(start, at_ - start));
  }

  std::size_t column() const { return at_ + 1; }

  [[noreturn]] void expected(std::string_view what) {
    const int next = peek();
    std::string found = "the end";
    if (next != end) {
      found = next > ' ' && next <= '~' ? fmt::format("'{:c}'", next)
                                        : fmt::format("byte {:#04x}", next);
    }
    throw DescriptionError(column(), fmt::format("expected {}, found {}", what, found));
  }

  std::string_view text_;
  std::size_t at_ = 0;
  int nesting_ = 0;
  std::int64_t layer_count_ = 0;
};

}  // namespace

DescriptionError::DescriptionError(std::size_t column, std::string_view cause)
    : Error(fmt::format("model description, column {}: {}", column, cause)) {}

bool is_layer_name(std::string_view text) {
  return !text.empty() && is_letter(text.front()) && std::ranges::all_of(text, in_name);
}

std::vector<ParsedWord> parse_description(std::string_view text) {
  if (text.size() > most_characters) {
    fail("model description: {} characters is more than the limit of {}", text.size(),
         most_characters);
  }
  std::vector<ParsedWord> words = Parser(text).all();
  if (words.empty()) fail("model description: it is empty; try \"flatten linear(classes)\"");
  return words;
}

}  // namespace reel::nn
