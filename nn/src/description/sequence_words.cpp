#include "reel/core/fail.h"
#include "reel/nn/recurrent.h"
#include "reel/nn/transformer.h"

#include "description/words.h"

namespace reel::nn {
namespace {

std::int64_t width_of(const Word& word) {
  if (word.input().size() != 2) {
    fail("expected sequences [L, width], as an embedding makes of tokens; see --input-shape");
  }
  return word.input()[1];
}

MultiHeadOptions heads_of(Word& word) {
  MultiHeadOptions options{.heads = positive(word, "heads"),
                           .causal = word.boolean("causal", false),
                           .dropout = word.number("dropout", 0)};
  if (word.boolean("rotary", false)) {
    options.rotary = rotary_frequencies(width_of(word) / options.heads);
  }
  options.key_value_heads = positive(word, "key_value_heads", options.heads);
  return options;
}

Layer attention_word(Word& word) {
  return SelfAttention(word.scope(), width_of(word), heads_of(word));
}

Layer transformer_word(Word& word) {
  const std::int64_t width = width_of(word);
  return TransformerBlock(word.scope(), width,
                          {.attention = heads_of(word),
                           .hidden = positive(word, "hidden", 4 * width),
                           .norm_first = word.boolean("norm_first", true)});
}

Layer positions_word(Word& word) {
  return Positions(word.scope(), positive(word, "count", word.input()[0]), width_of(word));
}

template <class Block>
Layer mlp_word(Word& word) {
  const std::int64_t width = word.input()[word.input().size() - 1];
  return Block(word.scope(), width, positive(word, "hidden", 4 * width));
}

template <class Stack>
Layer recurrent_word(Word& word) {
  const std::int64_t width = positive(word, "width");
  return Stack(word.scope(), width_of(word), width,
               {.layers = positive(word, "layers", 1),
                .bidirectional = word.boolean("bidirectional", false),
                .dropout = word.number("dropout", 0)});
}

Layer last_word(Word& word) {
  width_of(word);
  return [](const Var& x) { return select(x, 1, -1); };
}

Layer meanpool_word(Word& word) {
  width_of(word);
  return [](const Var& x) { return mean(x, 1); };
}

}  // namespace

Vocabulary sequence_words() {
  return {{"attention", attention_word}, {"transformer", transformer_word},
          {"positions", positions_word}, {"feedforward", mlp_word<FeedForward>},
          {"swiglu", mlp_word<SwiGlu>},  {"lstm", recurrent_word<Lstm>},
          {"gru", recurrent_word<Gru>},  {"last", last_word},
          {"meanpool", meanpool_word}};
}

}  // namespace reel::nn
