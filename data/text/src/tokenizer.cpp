#include "reel/data/tokenizer.h"

#include <algorithm>
#include <bitset>
#include <map>
#include <set>

#include "bpe.h"
#include "words.h"

namespace reel {

using text::Json;

struct Tokenizer::State {
  // It is found in the text before anything else, and may take the spaces beside it.
  struct Added {
    std::int32_t token;
    bool strips_left, strips_right;
  };

  explicit State(const Json& file) : words(file), model(file.at("model"), words.is_byte_level) {
    for (const auto& [token, number] : model.vocabulary) set_bytes(number, model.bytes_of(token));
    for (const Json& each : text::setting(file, "added_tokens", Json::array())) add_token(each);
    text::for_each_stage(text::setting(file, "post_processor", Json()), "processors",
                         [&](const std::string& type, const Json& stage) {
                           if (type == "TemplateProcessing") return read_template(stage);
                           if (type != "ByteLevel") text::refuse("post_processor", type);
                         });
    // These only undo what the stages before the model did.
    const std::set<std::string> decoders{"ByteLevel", "ByteFallback", "Fuse",
                                         "Metaspace", "Replace",      "Strip"};
    text::for_each_stage(text::setting(file, "decoder", Json()), "decoders",
                         [&](const std::string& type, const Json&) {
                           if (!decoders.contains(type)) text::refuse("decoder", type);
                         });
    if (bytes.empty()) fail("its vocabulary is empty");
  }

  void set_bytes(std::int32_t token, const std::string& text) {
    if (token >= std::ssize(bytes)) bytes.resize(token + 1);
    bytes[token] = words.marks_spaces ? text::replaced(text, text::space_mark, " ") : text;
  }

  void add_token(const Json& entry) {
    constexpr std::size_t longest = 256;
    const std::string content = entry.at("content");
    if (content.empty() || content.size() > longest) {
      fail("an added token must have 1 to {} bytes, got {}", longest, quote(content));
    }
    text::expect_setting(entry, "single_word", false);
    if (words.has_normalizer) text::expect_setting(entry, "normalized", false);
    const std::int32_t token = text::token_number(entry.at("id"));
    added[content] = {token, text::setting(entry, "lstrip", false),
                      text::setting(entry, "rstrip", false)};
    added_lengths.insert(content.size());
    added_starts.set(std::uint8_t(content.front()));
    set_bytes(token, content);
  }

  void read_template(const Json& stage) {
    Tokens* side = &before;
    for (const Json& part : stage.at("single")) {
      if (!part.contains("SpecialToken")) {
        side = &after;
        continue;
      }
      const std::string name = part["SpecialToken"].at("id");
      for (const Json& id : stage.at("special_tokens").at(name).at("ids")) {
        side->push_back(text::token_number(id));
        if (side->back() >= std::ssize(bytes))
          fail("its template has the unknown token {}", side->back());
        if (side->size() > 16) fail("its template has over 16 tokens on one side");
      }
    }
  }

  // The longest at the start of the text.
  const std::pair<const std::string, Added>* added_at(std::string_view text) const {
    if (!added_starts[std::uint8_t(text.front())]) return nullptr;
    for (const std::size_t length : added_lengths) {
      if (const auto found = added.find(text.substr(0, length)); found != added.end())
        return &*found;
    }
    return nullptr;
  }

  text::WordSplitter words;
  text::Bpe model;
  std::map<std::string, Added, std::less<>> added;
  std::set<std::size_t, std::greater<>> added_lengths;
  std::bitset<256> added_starts;
  Tokens before, after;
  std::vector<std::string> bytes;  // of each token
  std::string json;
};

Tokenizer Tokenizer::load(const std::filesystem::path& file) {
  std::string json = read_json_file(file);
  try {
    return from_json(std::move(json));
  } catch (const Error& error) {
    fail("{}: {}", file.string(), error.what());
  }
}

Tokenizer Tokenizer::from_json(std::string json) {
  const auto state = read_json(json, "the tokenizer",
                               [](const Json& file) { return std::make_shared<State>(file); });
  state->json = std::move(json);
  return Tokenizer(state);
}

Tokenizer Tokenizer::of_characters(const std::vector<std::string>& characters) {
  Json vocabulary = Json::object();
  for (std::size_t token = 0; token < characters.size(); ++token) {
    const std::string& each = characters[token];
    if (each.empty() || !is_utf8(each) || character_bytes(each) < each.size()) {
      fail("Tokenizer: {} is not one character", excerpt(each));
    }
    vocabulary[each] = token;
  }
  const Json model{{"type", "BPE"}, {"vocab", vocabulary}, {"merges", Json::array()}};
  return from_json(
      Json{{"version", "1.0"}, {"decoder", {{"type", "Fuse"}}}, {"model", model}}.dump());
}

std::int64_t Tokenizer::size() const { return std::ssize(state_->bytes); }

const std::string& Tokenizer::json() const { return state_->json; }

std::optional<std::int64_t> Tokenizer::find(const std::string& token) const {
  const auto found = state_->added.find(token);
  return found != state_->added.end() ? found->second.token : state_->model.find(token);
}

Tokens Tokenizer::encode(std::string_view text) const {
  Tokens tokens;
  encode_part(text, true, true, tokens);
  return tokens;
}

void Tokenizer::encode_part(std::string_view part, bool is_first, bool is_last,
                            Tokens& tokens) const {
  using Place = text::WordSplitter::Place;
  constexpr std::string_view spaces = " \t\n\v\f\r";
  if (!is_utf8(part)) fail("the text to tokenize is not UTF-8");
  if (is_first) std::ranges::copy(state_->before, std::back_inserter(tokens));

  std::unordered_map<std::string, Tokens> known;  // most words come again
  Place place = is_first ? Place::start : Place::within;
  const auto encode_words = [&](std::string_view plain) {
    for (std::string& word : state_->words.split(plain, place)) {
      const auto [entry, is_new] = known.try_emplace(std::move(word));
      if (is_new) state_->model.encode(entry->first, entry->second);
      tokens.insert(tokens.end(), entry->second.begin(), entry->second.end());
    }
    place = Place::after_added_token;
  };
  for (std::size_t at = 0; at < part.size();) {
    const auto* found = state_->added_at(part.substr(at));
    if (found == nullptr) {
      ++at;
      continue;
    }
    const auto& [content, added] = *found;
    const std::string_view plain = part.substr(0, at);
    encode_words(added.strips_left ? plain.substr(0, plain.find_last_not_of(spaces) + 1) : plain);
    tokens.push_back(added.token);
    part.remove_prefix(std::exchange(at, 0) + content.size());
    if (added.strips_right)
      part.remove_prefix(std::min(part.find_first_not_of(spaces), part.size()));
  }
  encode_words(part);
  if (is_last) std::ranges::copy(state_->after, std::back_inserter(tokens));
}

std::string Tokenizer::decode(std::span<const std::int64_t> tokens) const {
  std::string bytes;
  for (const std::int64_t token : tokens) bytes += bytes_of(token);
  if (state_->words.adds_mark && bytes.starts_with(' ')) bytes.erase(0, 1);
  return take_utf8(bytes, /*final=*/true);
}

std::string_view Tokenizer::bytes_of(std::int64_t token) const {
  return token >= 0 && token < size() ? std::string_view(state_->bytes[token]) : "";
}

}  // namespace reel
