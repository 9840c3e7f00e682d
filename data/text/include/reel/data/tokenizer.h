#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace reel {

/// Numbers in a tokenizer's vocabulary.
using Tokens = std::vector<std::int64_t>;

/// Byte-pair encoding (BPE), as Hugging Face's tokenizer.json states it: of bytes, as GPT-2's and
/// Llama 3's, or of characters, as Llama 2's. What reel does not implement is refused by name. It
/// is a handle, which threads may share.
class Tokenizer {
 public:
  static Tokenizer load(const std::filesystem::path& file);
  static Tokenizer from_json(std::string json);
  /// A token for each of these, in this order.
  static Tokenizer of_characters(const std::vector<std::string>& characters);

  /// One more than the largest token.
  std::int64_t size() const;
  std::optional<std::int64_t> find(const std::string& token) const;
  const std::string& json() const;

  /// Of UTF-8 text, with any tokens that the file puts around it, such as `<s>`.
  Tokens encode(std::string_view text) const;
  /// The same for a text that comes in parts, which are cut between words.
  void encode_part(std::string_view part, bool is_first, bool is_last, Tokens& tokens) const;

  /// Bytes that are no UTF-8 become U+FFFD.
  std::string decode(std::span<const std::int64_t> tokens) const;
  /// They may be a part of a character. Empty for a token that it lacks.
  std::string_view bytes_of(std::int64_t token) const;

 private:
  struct State;
  explicit Tokenizer(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

}  // namespace reel
