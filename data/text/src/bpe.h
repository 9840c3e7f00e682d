#pragma once

#include <array>
#include <optional>
#include <unordered_map>

#include "reel/data/tokenizer.h"

#include "settings.h"

namespace reel::text {

/// The model of a tokenizer.json: a word starts as single bytes or characters, and the neighbours
/// whose merge ranks first are joined until no merge is left.
class Bpe {
 public:
  Bpe(const Json& model, bool is_byte_level);

  void encode(std::string_view word, Tokens& tokens) const;
  std::optional<std::int32_t> find(const std::string& token) const;
  /// The bytes that a token of the vocabulary stands for.
  std::string bytes_of(const std::string& token) const;

  std::unordered_map<std::string, std::int32_t> vocabulary;

 private:
  struct Merge {
    std::int32_t rank, token;
  };
  std::vector<std::int32_t> symbols_of(std::string_view word) const;
  void merge(std::vector<std::int32_t>& symbols) const;

  std::unordered_map<std::uint64_t, Merge> merges_;  // by both tokens
  std::array<std::optional<std::int32_t>, 256> byte_tokens_;
  std::optional<std::int32_t> unknown_;
  bool is_byte_level_, falls_back_on_bytes_, fuses_unknown_, takes_whole_words_;
};

}  // namespace reel::text
