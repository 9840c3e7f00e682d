#include "bpe.h"

#include <algorithm>
#include <charconv>
#include <queue>

namespace reel::text {
namespace {

// In a byte-level vocabulary a visible Latin-1 character stands for its own byte, and the
// characters from U+0100 on for the other bytes.
struct ByteLetters {
  ByteLetters() {
    for (int byte = 0, next = 0x100; byte < 256; ++byte) {
      const bool is_visible = (byte > ' ' && byte <= '~') || (byte > 0xA0 && byte != 0xAD);
      const int code = is_visible ? byte : next++;
      letters[byte] = code < 0x80 ? std::string(1, char(code))
                                  : std::string{char(0xC0 | code >> 6), char(0x80 | (code & 0x3F))};
      bytes[letters[byte]] = char(byte);
    }
  }
  std::array<std::string, 256> letters;
  std::unordered_map<std::string_view, char> bytes;
};

const ByteLetters& byte_letters() {
  static const ByteLetters table;
  return table;
}

std::uint64_t pair_of(std::int32_t left, std::int32_t right) {
  return std::uint64_t(std::uint32_t(left)) << 32 | std::uint32_t(right);
}

// "a b", or ["a", "b"].
std::array<std::string, 2> sides_of(const Json& merge) {
  if (!merge.is_string()) return {merge.at(0), merge.at(1)};
  const auto& text = merge.get_ref<const std::string&>();
  const std::size_t space = text.find(' ');
  if (space == std::string::npos) fail("the merge {} has no space", quote(text));
  return {text.substr(0, space), text.substr(space + 1)};
}

}  // namespace

Bpe::Bpe(const Json& model, bool is_byte_level)
    : is_byte_level_(is_byte_level),
      falls_back_on_bytes_(setting(model, "byte_fallback", false)),
      fuses_unknown_(setting(model, "fuse_unk", false)),
      takes_whole_words_(setting(model, "ignore_merges", false)) {
  if (const auto type = setting<std::string>(model, "type", "BPE"); type != "BPE") {
    refuse("model", type);
  }
  expect_setting(model, "dropout", 0);
  expect_setting(model, "continuing_subword_prefix", "");
  expect_setting(model, "end_of_word_suffix", "");
  for (const auto& [token, number] : model.at("vocab").get_ref<const Json::object_t&>()) {
    vocabulary.emplace(token, token_number(number));
  }
  const auto known = [&](const std::string& token) {
    const auto found = vocabulary.find(token);
    if (found == vocabulary.end()) fail("{} is used, but is not in the vocabulary", quote(token));
    return found->second;
  };
  for (std::int32_t rank = 0; const Json& merge : model.at("merges")) {
    const auto [left, right] = sides_of(merge);
    const std::array parts{known(left), known(right)};  // in this order, for the message
    merges_[pair_of(parts[0], parts[1])] = {rank++, known(left + right)};
  }
  unknown_ = find(setting<std::string>(model, "unk_token", ""));
  for (int byte = 0; byte < 256 && (is_byte_level || falls_back_on_bytes_); ++byte) {
    byte_tokens_[byte] =
        find(is_byte_level ? byte_letters().letters[byte] : fmt::format("<0x{:02X}>", byte));
  }
}

std::optional<std::int32_t> Bpe::find(const std::string& token) const {
  const auto found = vocabulary.find(token);
  return found == vocabulary.end() ? std::nullopt : std::optional(found->second);
}

std::string Bpe::bytes_of(const std::string& token) const {
  if (falls_back_on_bytes_ && token.size() == 6 && token.starts_with("<0x") && token[5] == '>') {
    std::uint8_t byte = 0;
    if (std::from_chars(&token[3], &token[5], byte, 16).ptr == &token[5]) return {char(byte)};
  }
  if (!is_byte_level_) return token;
  std::string bytes;
  for (std::string_view rest = token; !rest.empty(); rest.remove_prefix(character_bytes(rest))) {
    const auto found = byte_letters().bytes.find(rest.substr(0, character_bytes(rest)));
    if (found == byte_letters().bytes.end()) return token;
    bytes += found->second;
  }
  return bytes;
}

std::vector<std::int32_t> Bpe::symbols_of(std::string_view word) const {
  std::vector<std::int32_t> symbols;
  bool after_unknown = false;
  for (std::string_view letter; !word.empty(); word.remove_prefix(letter.size())) {
    letter = word.substr(0, is_byte_level_ ? 1 : character_bytes(word));
    const auto of_byte = [&](char byte) { return byte_tokens_[std::uint8_t(byte)]; };
    const bool was_unknown = std::exchange(after_unknown, false);
    if (const auto token = is_byte_level_ ? std::nullopt : find(std::string(letter))) {
      symbols.push_back(*token);
    } else if (std::ranges::all_of(letter, [&](char byte) { return of_byte(byte).has_value(); })) {
      for (const char byte : letter) symbols.push_back(of_byte(byte).value_or(0));
    } else if (unknown_) {
      if (!fuses_unknown_ || !was_unknown) symbols.push_back(*unknown_);
      after_unknown = true;
    } else if (!is_byte_level_) {
      fail("the model does not know the character {}", quote(letter));
    }  // Some vocabularies lack a few control bytes, and their models were trained without them.
  }
  return symbols;
}

// In n log n, since a word may be a whole text.
void Bpe::merge(std::vector<std::int32_t>& symbols) const {
  constexpr std::int32_t gone = -1;
  const std::int64_t count = std::ssize(symbols);
  std::vector<std::int64_t> next(count);
  std::vector<std::int64_t> previous(count);
  const auto merge_at = [&](std::int64_t place) -> const Merge* {
    if (place < 0 || next[place] == count) return nullptr;
    const auto found = merges_.find(pair_of(symbols[place], symbols[next[place]]));
    return found == merges_.end() ? nullptr : &found->second;
  };
  using Candidate = std::pair<std::int32_t, std::int64_t>;  // a rank and a place
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> candidates;
  const auto offer = [&](std::int64_t place) {
    if (const Merge* found = merge_at(place)) candidates.emplace(found->rank, place);
  };
  for (std::int64_t place = 0; place < count; ++place) {
    next[place] = place + 1;
    previous[place] = place - 1;
    offer(place);
  }
  while (!candidates.empty()) {
    const auto [rank, place] = candidates.top();
    candidates.pop();
    const Merge* found = merge_at(place);
    if (found == nullptr || found->rank != rank) continue;  // a neighbour has changed since
    symbols[place] = found->token;
    symbols[next[place]] = gone;
    next[place] = next[next[place]];
    if (next[place] < count) previous[next[place]] = place;
    offer(previous[place]);
    offer(place);
  }
  std::erase(symbols, gone);
}

void Bpe::encode(std::string_view word, Tokens& tokens) const {
  if (takes_whole_words_) {
    std::string spelt;
    for (const char byte : word) {
      spelt += is_byte_level_ ? byte_letters().letters[std::uint8_t(byte)] : std::string(1, byte);
    }
    if (const auto token = find(spelt)) return tokens.push_back(*token);
  }
  std::vector<std::int32_t> symbols = symbols_of(word);
  if (!merges_.empty()) merge(symbols);
  tokens.insert(tokens.end(), symbols.begin(), symbols.end());
}

}  // namespace reel::text
