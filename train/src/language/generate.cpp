#include "reel/train/generate.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "reel/autograd/ops.h"
#include "reel/autograd/tape.h"
#include "reel/core/fail.h"
#include "reel/core/stopwatch.h"
#include "reel/data/open_text.h"
#include "reel/io/text.h"
#include "reel/nn/decoding.h"
#include "reel/nn/mode_guard.h"
#include "reel/train/model_format.h"

#include "language/probes.h"
#include "language/recipes.h"

namespace reel {
namespace {

Tokenizer tokenizer_of(const ModelInfo& info) {
  const auto found = info.preprocessing.find(text::tokenizer_key);
  if (found == info.preprocessing.end()) {
    fail("the model was not trained on text, so it has no tokenizer; see reel-predict");
  }
  return Tokenizer::from_json(found->second);
}

Tokens start_of(const LanguageModel& language, std::string_view prompt) {
  Tokens tokens = language.tokenizer.encode(prompt);
  if (!tokens.empty()) return tokens;
  if (!language.end_tokens.empty()) return {language.end_tokens.front()};
  return {language.tokenizer.find("\n").value_or(0)};
}

// The logits of the token after `all`, which only ever grows.
class NextLogits {
 public:
  explicit NextLogits(const LanguageModel& language)
      : language_(language), decoding_(language.model) {}

  std::vector<float> operator()(const Tokens& all) {
    const std::int64_t count = std::ssize(all);
    const std::int64_t context = language_.context;
    if (count - first_ > context) {
      first_ = count - (is_started_ ? context - context / 4 : context);
      decoding_ = nn::Decoding(language_.model);
    }
    is_started_ = true;
    const Tokens fresh(all.begin() + first_ + decoding_.position(), all.end());
    const Var x = Tensor::from(fresh, {1, -1}).to(language_.model.device());
    return (language_.is_cached ? decoding_.next(x) : select(language_.model.logits(x), 1, -1))
        .to_vector();
  }

 private:
  const LanguageModel& language_;
  nn::Decoding decoding_;
  std::int64_t first_ = 0;  // of the tokens that the model sees
  bool is_started_ = false;
};

}  // namespace

LanguageModel::LanguageModel(SavedModel saved)
    : model(std::move(saved.model)),
      tokenizer(tokenizer_of(saved.info)),
      context(model_format::integer_field(saved.info.preprocessing, text::context_key)),
      end_tokens(text::end_tokens(saved.info.preprocessing)) {
  if (context < 1) fail("damaged preprocessing: the context is {}", context);
  is_cached =
      is_decoder(saved.info.description.text) || can_decode(model, tokenizer.size(), context);
}

std::int64_t sample_token(const std::vector<float>& logits, const Sampling& sampling,
                          double uniform) {
  const auto [temperature, top_k, top_p] = sampling;
  if (!(temperature >= 0) || top_k < 0 || !(top_p > 0) || top_p > 1) {
    fail("temperature and top-k must not be negative, and top-p must be above 0 and at most 1");
  }
  const auto best = std::ranges::max_element(logits);
  if (best == logits.end() || !std::isfinite(*best) ||
      std::ranges::any_of(logits, [](float logit) { return std::isnan(logit); })) {
    fail("the model's logits are not finite");
  }
  if (temperature == 0) return best - logits.begin();

  Tokens tokens(logits.size());
  std::iota(tokens.begin(), tokens.end(), 0);
  const auto is_likelier = [&](std::int64_t a, std::int64_t b) {
    return logits[a] != logits[b] ? logits[a] > logits[b] : a < b;
  };
  if (top_k > 0 && top_k < std::ssize(tokens)) {
    std::ranges::partial_sort(tokens, tokens.begin() + top_k, is_likelier);
    tokens.resize(top_k);
  } else if (top_p < 1) {
    std::ranges::sort(tokens, is_likelier);
  }
  std::vector<double> sums;
  sums.reserve(tokens.size());
  for (double sum = 0; const std::int64_t token : tokens) {
    sums.push_back(sum += std::exp((double(logits[token]) - *best) / temperature));
  }
  const auto last = std::ranges::lower_bound(sums, top_p * sums.back());
  return tokens[std::upper_bound(sums.begin(), last, uniform * *last) - sums.begin()];
}

Generation generate(const LanguageModel& language, std::string_view prompt,
                    const GenerateOptions& options) {
  const Stopwatch clock;
  const ModeGuard evaluation(language.model, false);
  const NoGrad no_grad;
  Generation result{.prompt_tokens = start_of(language, prompt)};
  std::string unshown;
  const auto show = [&](bool final) {
    const std::string text = take_utf8(unshown, final);
    result.text += text;
    if (options.on_text && !text.empty()) options.on_text(text);
  };

  Tokens all = result.prompt_tokens;
  NextLogits next_logits(language);
  RandomSequence random(RandomStream(options.seed) / "generate");
  while (std::ssize(result.tokens) < options.tokens) {
    const std::int64_t token = sample_token(next_logits(all), options.sampling, random.uniform());
    all.push_back(token);
    result.tokens.push_back(token);
    if (std::ranges::count(language.end_tokens, token) > 0) break;
    unshown += language.tokenizer.bytes_of(token);
    show(false);
  }
  show(true);
  result.tokens_per_second = double(result.tokens.size()) / clock.seconds();
  return result;
}

}  // namespace reel
